(
    -- What PostgreSQL makes of a call of signatures_near, in a form that can name a shard.
    SELECT near.*
    FROM (SELECT {arguments})
        AS signatures_near (k1, k2, k3, k4, k5, angle_tolerance, orientation_tolerance)
    CROSS JOIN LATERAL ({query}) AS near
) AS near
