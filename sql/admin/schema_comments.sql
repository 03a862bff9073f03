-- The tables, views and functions of the schema on the search path, with their comments: kind,
-- name, comment, rows of a column's name, type and comment, and keys and checks.
SELECT CASE relkind WHEN 'r' THEN 'Tables' ELSE 'Views' END,
       relname::text COLLATE "C",
       obj_description(c.oid, 'pg_class'),
       ARRAY(SELECT ARRAY[attname::text, format_type(atttypid, atttypmod),
                          col_description(c.oid, attnum)]
             FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
             ORDER BY attnum),
       ARRAY(SELECT pg_get_constraintdef(oid, true)
             FROM pg_constraint
             WHERE conrelid = c.oid AND contype IN ('p', 'u', 'f', 'c')
             ORDER BY strpos('pufc', contype::text), conname)
       || ARRAY(SELECT CASE WHEN indisunique THEN 'UNIQUE INDEX ' ELSE 'INDEX ' END
                       || split_part(pg_get_indexdef(indexrelid), 'USING btree ', 2)
                FROM pg_index
                WHERE indrelid = c.oid
                  AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
                ORDER BY 1)
FROM pg_class AS c
WHERE relkind IN ('r', 'v') AND relnamespace = quote_ident(current_schema())::regnamespace
UNION ALL
SELECT 'Functions',
       proname::text,
       obj_description(oid, 'pg_proc'),
       '{}',
       ARRAY[format('%s(%s)', proname, pg_get_function_arguments(oid)),
             'RETURNS ' || pg_get_function_result(oid)]
FROM pg_proc
WHERE pronamespace = quote_ident(current_schema())::regnamespace
ORDER BY 2
