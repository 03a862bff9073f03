-- Statements that give each role, on the tables and views that are not among the given old ones,
-- the privileges that it has on all of the old tables that migrations made (they have comments).
WITH here AS (
    SELECT oid, relkind, relacl, oid = ANY (%s::oid[]) AS is_old
    FROM pg_class
    WHERE relkind IN ('r', 'v') AND relnamespace = quote_ident(current_schema())::regnamespace
), old AS (
    SELECT * FROM here
    WHERE is_old AND relkind = 'r' AND obj_description(oid, 'pg_class') IS NOT NULL
), held AS (
    SELECT grantee, privilege_type
    FROM old, aclexplode(relacl)
    GROUP BY grantee, privilege_type
    HAVING count(DISTINCT oid) = (SELECT count(*) FROM old)
)
SELECT format('GRANT %%s ON %%s TO %%s', privilege_type, oid::regclass,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
FROM held, here
WHERE NOT is_old
