SELECT create_distributed_table('signatures', 'k1', shard_count => {shards});
SELECT truncate_local_data_after_distributing_table('signatures');

CREATE TABLE signature_shards (
    k1 bigint NOT NULL,
    shard text NOT NULL,
    first_hash integer NOT NULL,
    last_hash integer NOT NULL
);
ALTER TABLE signature_shards REPLICA IDENTITY FULL;
SELECT create_distributed_table('signature_shards', 'k1', colocate_with => 'signatures');

COMMENT ON TABLE signature_shards IS
    'One row beside each shard of signatures, so that a function called on it runs on that worker.';
COMMENT ON COLUMN signature_shards.k1 IS 'Any key that hashes to the shard.';
COMMENT ON COLUMN signature_shards.shard IS 'The name of its table on the worker.';
COMMENT ON COLUMN signature_shards.first_hash IS 'The lowest hashint8(k1) that it holds.';
COMMENT ON COLUMN signature_shards.last_hash IS 'The highest.';
