-- The tables and views of the schema on the search path, as one array.
SELECT ARRAY(SELECT oid FROM pg_class
             WHERE relkind IN ('r', 'v') AND relnamespace = to_regnamespace(quote_ident(current_schema())))
