-- The range look-up of Δ-TSR. PostgreSQL inlines it, so it is one probe of the B-tree.
CREATE FUNCTION signatures_near(
    k1 bigint, k2 integer, k3 integer, k4 integer, k5 integer,
    angle_tolerance integer DEFAULT 12, orientation_tolerance integer DEFAULT 24
) RETURNS SETOF signatures
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    -- Bounds of the columns' own type spare each probe a look-up of how to compare them.
    SELECT * FROM signatures AS s
    WHERE s.k1 = signatures_near.k1
      AND s.k2 BETWEEN (signatures_near.k2 - angle_tolerance)::smallint
                   AND (signatures_near.k2 + angle_tolerance)::smallint
      AND s.k3 BETWEEN (signatures_near.k3 - angle_tolerance)::smallint
                   AND (signatures_near.k3 + angle_tolerance)::smallint
      AND s.k4 BETWEEN (signatures_near.k4 - orientation_tolerance)::smallint
                   AND (signatures_near.k4 + orientation_tolerance)::smallint
      AND s.k5 BETWEEN (signatures_near.k5 - orientation_tolerance)::smallint
                   AND (signatures_near.k5 + orientation_tolerance)::smallint
      -- The third angle.
      AND abs(s.k2 + s.k3 - signatures_near.k2 - signatures_near.k3) <= angle_tolerance;
END;

COMMENT ON FUNCTION signatures_near IS
    'The signatures with these labels whose three angles are within angle_tolerance (δa) and whose '
    'k4 and k5 are within orientation_tolerance (δo), in degrees. One probe of the B-tree.';
