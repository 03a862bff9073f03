-- An analysts' function in PL/pgSQL, whose statements go through Citus's planner with their
-- arguments known. It may be called on a worker, for a key that is on another.
CREATE OR REPLACE FUNCTION {heading}
LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT
SET citus.allow_nested_distributed_execution = on
AS $function$
#variable_conflict use_column
BEGIN
    RETURN QUERY {query};
END
$function$
