-- Citus makes types and functions on the workers only in a transaction with one connection to
-- each. It warns of every view that stays on the coordinator, as ours are meant to.
SET LOCAL citus.multi_shard_modify_mode = sequential;
SET LOCAL client_min_messages = error;
SET LOCAL statement_timeout = 0
