-- The bytes that the collection's tables and indexes take, and about how many signatures it has.
SELECT CAST(sum(pg_total_relation_size(oid)) AS bigint),
       CAST(sum(reltuples) FILTER (WHERE relname = 'signatures') AS bigint)
FROM pg_class
WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
