-- The range look-up on every shard at once, as one packed value each.
SELECT look_up_shard(
    shard, first_hash, last_hash, %(number)b, %(code)b, %(k1)b, %(k2)b, %(k3)b, %(k4)b, %(k5)b,
    %(angle_tolerance)s::integer, %(orientation_tolerance)s::integer,
    %(max_distance)s::integer, %(most)s::integer
)
FROM signature_shards
