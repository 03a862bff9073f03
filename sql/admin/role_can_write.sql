-- Whether a role can change the schema on the search path, or become a role that owns its tables.
SELECT bool_or(
    has_table_privilege(%(role)s, oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
    OR pg_has_role(%(role)s, relowner, 'MEMBER')
)
FROM pg_class
WHERE relkind = 'r' AND relnamespace = quote_ident(current_schema())::regnamespace
