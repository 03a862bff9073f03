-- Where some images lie in documents and videos, how long each video is, and on which side.
SELECT *
FROM (
    SELECT image_id, location, position, span, file_hash,
           max(coalesce(span[2], (position -> 'seconds')::float8))
               OVER (PARTITION BY location, position -> 'member') AS duration,
           {ours} AS is_ours, {theirs} AS is_theirs, added_at, part
    FROM files
    WHERE position ?| ARRAY['page', 'seconds']
      AND location IN (SELECT location FROM files WHERE part = 0 AND file_hash IS NOT NULL)
) AS sheets
WHERE image_id = ANY({ids}::integer[]) AND (is_ours OR is_theirs)
ORDER BY added_at, location, part
