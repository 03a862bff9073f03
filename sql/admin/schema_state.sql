-- The schema on the search path, if it exists: its name, whether this role may use it, whether it
-- is an empty one of this role's, the owner of the given table if it has that, and whether this
-- session can act as that owner.
SELECT quote_ident(nspname),
       -- By name, since a restore may have replaced the schema that this snapshot shows.
       has_schema_privilege(to_regnamespace(quote_ident(nspname)), 'USAGE'),
       -- Other programs put their tables in public, and a restore would drop those.
       CASE WHEN c.oid IS NULL AND nspname <> 'public' AND pg_has_role(nspowner, 'USAGE')
            THEN NOT EXISTS (SELECT FROM pg_depend
                             WHERE refclassid = 'pg_namespace'::regclass AND refobjid = n.oid
                               AND deptype = 'n')
            ELSE false END,
       pg_get_userbyid(relowner)::text,
       pg_has_role(relowner, 'USAGE') AND NOT current_setting('transaction_read_only')::boolean
FROM pg_namespace AS n
LEFT JOIN pg_class AS c ON relnamespace = n.oid AND relname = %s
WHERE nspname = (parse_ident(current_setting('search_path')))[1]
