-- The keys in some cells of a table that are nearest to a code, and how many keys those cells hold.
-- `allowed` is null, or has the bit of each image that may be listed set.
SELECT image_id, bit_count(code # %(code)s::varbit) AS distance, count(*) OVER () AS entries
FROM {table}
WHERE cell = ANY(%(cells)b::smallint[])
  AND CASE WHEN %(allowed)b::bytea IS NULL THEN true
           WHEN image_id < 8 * length(%(allowed)b::bytea)
               THEN get_bit(%(allowed)b::bytea, image_id) = 1
      END
ORDER BY distance, image_id
LIMIT %(count)s
