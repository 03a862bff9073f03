-- What the program counts on, whatever the server's or the role's defaults are.
SET search_path = {};
SET jit = off;
-- A writer has to see what the writers that it waited for have committed.
SET default_transaction_isolation = 'read committed';
-- How values are written and read. psycopg reads times in no other styles.
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET bytea_output = hex;
SET extra_float_digits = 1;
-- What statements mean.
SET standard_conforming_strings = on;
SET array_nulls = on;
SET transform_null_equals = off;
SET quote_all_identifiers = off;
SET exit_on_error = off;
-- Sessions and transactions stay open while the program describes pictures or writes a backup.
-- transaction_timeout came with PostgreSQL 17.
SET idle_session_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SELECT set_config('transaction_timeout', '0', false)
WHERE current_setting('transaction_timeout', true) IS NOT NULL;
-- In their place, keepalives free the locks of a client that has vanished.
SET tcp_keepalives_idle = 60;
SET tcp_keepalives_interval = 10;
SET tcp_keepalives_count = 6
