-- The number of shards of signatures, and of the workers that hold them.
SELECT count(*), count(DISTINCT groupid)
FROM pg_dist_shard JOIN pg_dist_placement USING (shardid)
WHERE logicalrelid = 'signatures'::regclass
