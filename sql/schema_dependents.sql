-- Views and foreign keys in other schemas that dropping the one on the search path would take along.
SELECT DISTINCT (pg_identify_object('pg_class'::regclass, dependent.oid, 0)).identity
FROM pg_depend AS d
JOIN pg_class AS used ON d.refclassid = 'pg_class'::regclass AND used.oid = d.refobjid
JOIN pg_namespace AS n ON n.oid = used.relnamespace
LEFT JOIN pg_rewrite AS view ON d.classid = 'pg_rewrite'::regclass AND view.oid = d.objid
LEFT JOIN pg_constraint AS key ON d.classid = 'pg_constraint'::regclass AND key.oid = d.objid
JOIN pg_class AS dependent ON dependent.oid = coalesce(view.ev_class, key.conrelid)
WHERE n.nspname = current_schema() AND dependent.relnamespace <> n.oid
ORDER BY 1
