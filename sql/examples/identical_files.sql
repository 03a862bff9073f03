-- Which files have the same bytes, and how much room do the spare copies take?
WITH distinct_files AS (
    -- Links to one file share its inode, size and time, and take no room.
    SELECT image_id, file_hash, size, min(path) AS path
    FROM files
    WHERE part = 0  -- A document has a row for each of its pictures.
    GROUP BY image_id, file_hash, size, mtime_ns, coalesce(nullif(inode, 0)::text, path)
)
SELECT image_id, count(*) AS files, sum(size) - max(size) AS spare_bytes,
       string_agg(path, ' ' ORDER BY path) AS paths
FROM distinct_files
GROUP BY image_id, file_hash
HAVING count(*) > 1
ORDER BY spare_bytes DESC, image_id;
