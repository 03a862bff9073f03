CREATE FUNCTION images_sharing_triangles(
    image integer,
    angle_tolerance integer DEFAULT 12,
    orientation_tolerance integer DEFAULT 24,
    code_tolerance integer DEFAULT 16,
    most_per_triangle integer DEFAULT 1000
) RETURNS TABLE (image_id integer, triangles bigint, share real)
LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT theirs.image_id,
           count(DISTINCT (ours.point_i, ours.point_j, ours.point_k)),
           count(DISTINCT (ours.point_i, ours.point_j, ours.point_k))::real
               / (SELECT count(*) FROM signatures WHERE signatures.image_id = image)::real
    FROM signatures AS ours
    -- The LIMIT also keeps these probes from being planned as a join over the whole table.
    CROSS JOIN LATERAL (
        SELECT *
        FROM signatures_near(k1, k2, k3, k4, k5, angle_tolerance, orientation_tolerance)
        LIMIT most_per_triangle
    ) AS theirs
    WHERE ours.image_id = image
      AND theirs.image_id <> image
      AND bit_count((ours.code # theirs.code)::bit(64)) <= code_tolerance
    GROUP BY theirs.image_id
    ORDER BY 2 DESC, 1;
END;

COMMENT ON FUNCTION images_sharing_triangles IS
    'The other images that have some of this one''s triangles, with their number and their share '
    'from 0 to 1, most first. Nothing is verified. Angles may differ by so many degrees, and codes '
    'by so many bits: 64 ignores them. One probe of the B-tree for each triangle, which reads up '
    'to most_per_triangle entries, or all if that is null.';
