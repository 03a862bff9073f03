-- What lies in the schema on the search path or hangs on its tables, in words that leave the
-- schema out. The tables and functions with the given names, and their parts, are passed over.
-- A column comes with its table.
WITH members AS (
    SELECT classid, objid
    FROM pg_depend
    WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n'
      AND refobjid = quote_ident(current_schema())::regnamespace
      AND (classid, objid) NOT IN (
          SELECT tableoid, oid FROM pg_class WHERE relname = ANY (%(names)s)
          UNION ALL SELECT tableoid, oid FROM pg_proc WHERE proname = ANY (%(names)s)
          UNION ALL SELECT classid, objid FROM pg_depend WHERE deptype = 'e' -- An extension's.
      )
), parts AS (
    -- Indexes, constraints, defaults, triggers, rules and policies.
    SELECT d.classid, d.objid
    FROM members
    JOIN pg_depend AS d ON (d.refclassid, d.refobjid) = (members.classid, members.objid)
    WHERE deptype = 'a'
    -- The server's own, and what an interrupted REINDEX left.
    EXCEPT SELECT tableoid, oid FROM pg_trigger WHERE tgisinternal
    EXCEPT SELECT tableoid, oid FROM pg_constraint WHERE contype = 'n'
    EXCEPT SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE NOT indisvalid
)
SELECT pg_describe_object(classid, objid, 0), NULL FROM members
UNION
SELECT pg_describe_object(classid, objid, 0), NULL FROM parts
UNION
SELECT pg_describe_object(classid, objid, attnum), pg_describe_object(classid, objid, 0)
FROM members
JOIN pg_class AS c ON (c.tableoid, c.oid) = (classid, objid) AND relkind = 'r'
JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
