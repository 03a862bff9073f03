-- Give each shard its row. Among this many keys, some hash into even a very narrow shard.
DELETE FROM signature_shards;

INSERT INTO signature_shards
SELECT (SELECT k1 FROM generate_series(0::bigint, 100000) AS k1
        WHERE hashint8(k1) BETWEEN shardminvalue::integer AND shardmaxvalue::integer LIMIT 1),
       format('%I.%I', current_schema(), 'signatures_' || shardid),
       shardminvalue::integer,
       shardmaxvalue::integer
FROM pg_dist_shard
WHERE logicalrelid = 'signatures'::regclass
