-- The function of sql/schema in PL/pgSQL, whose statements go through Citus's planner with their
-- arguments known. It may be called on a worker, for a key that is on another.
CREATE OR REPLACE FUNCTION signatures_near(
    k1 bigint, k2 integer, k3 integer, k4 integer, k5 integer,
    angle_tolerance integer DEFAULT 12, orientation_tolerance integer DEFAULT 24
) RETURNS SETOF signatures
LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT
SET citus.allow_nested_distributed_execution = on
AS $function$
#variable_conflict use_column
BEGIN
    RETURN QUERY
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
END
$function$
