-- Statements that empty the schema on the search path.
SELECT format('DROP %s IF EXISTS %s CASCADE', replace(type, 'statistics object', 'statistics'), identity)
FROM pg_depend, pg_identify_object(classid, objid, 0)
WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
  AND refobjid = quote_ident(current_schema())::regnamespace
-- An identity's sequence can go only with its table.
ORDER BY type = 'sequence'
