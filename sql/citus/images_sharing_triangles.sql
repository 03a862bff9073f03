-- The function of sql/schema in PL/pgSQL, whose statements go through Citus's planner with their
-- arguments known. It may be called on a worker, for a key that is on another.
CREATE OR REPLACE FUNCTION images_sharing_triangles(
    image integer,
    angle_tolerance integer DEFAULT 12,
    orientation_tolerance integer DEFAULT 24,
    code_tolerance integer DEFAULT 16,
    most_per_triangle integer DEFAULT 1000
) RETURNS TABLE (image_id integer, triangles bigint, share real)
LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT
SET citus.allow_nested_distributed_execution = on
AS $function$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    -- Fetched first, so that the coordinator can send each probe to the worker that has its key.
    WITH signatures AS MATERIALIZED (SELECT * FROM signatures WHERE image_id = image)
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
END
$function$
