-- Reads the key index into memory, if the server expects to cache that much. No row passes.
SELECT FROM signatures
WHERE k5 < -1 AND (
    SELECT pg_relation_size('signatures_key') <= pg_size_bytes(current_setting('effective_cache_size'))
)
