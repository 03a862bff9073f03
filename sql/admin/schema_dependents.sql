-- Everything outside the given schema that dropping it would take along, of whatever kind.
WITH RECURSIVE inside (classid, objid) AS (
    SELECT tableoid, oid FROM pg_namespace WHERE nspname = %(schema)s
    UNION
    -- The schema's objects, and their parts: row types, indexes, rules, defaults and so on.
    SELECT d.classid, d.objid
    FROM inside
    JOIN pg_depend AS d ON (d.refclassid, d.refobjid) = (inside.classid, inside.objid)
    WHERE (d.deptype <> 'n' OR d.refclassid = 'pg_namespace'::regclass)
      AND d.classid NOT IN ('pg_publication_rel'::regclass, 'pg_publication_namespace'::regclass)
      AND coalesce((pg_identify_object(d.classid, d.objid, 0)).schema, 'pg_toast')
          IN (quote_ident(%(schema)s), 'pg_toast')
)
SELECT DISTINCT format('%%s (%%s)', object.identity, object.type)
FROM inside
JOIN pg_depend AS d ON (d.refclassid, d.refobjid) = (inside.classid, inside.objid)
-- A view is known by its own name and not by its rule's.
LEFT JOIN pg_rewrite AS rule
    ON (rule.tableoid, rule.oid) = (d.classid, d.objid) AND rule.rulename = '_RETURN'
CROSS JOIN pg_identify_object(CASE WHEN rule.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
                              coalesce(rule.ev_class, d.objid), d.objsubid) AS object
WHERE (d.classid, d.objid) NOT IN (TABLE inside)
ORDER BY 1
