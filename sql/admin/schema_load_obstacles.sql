-- What would slow or order a bulk load into the schema on the search path: foreign keys, and
-- indexes that no constraint owns. For each, a statement that drops it and one that puts it back.
WITH here AS (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
       format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
              conrelid::regclass, conname, pg_get_constraintdef(oid),
              obj_description(oid, 'pg_constraint'))
FROM pg_constraint
WHERE connamespace = (TABLE here) AND contype = 'f'
UNION ALL
SELECT format('DROP INDEX %s', c.oid::regclass),
       format('%s; COMMENT ON INDEX %s IS %L',
              pg_get_indexdef(c.oid), c.oid::regclass, obj_description(c.oid, 'pg_class'))
FROM pg_class AS c
WHERE relnamespace = (TABLE here) AND relkind = 'i'
  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = c.oid)
