-- The contents with several pictures that more than one path holds, each with its first image.
SELECT DISTINCT ON (file_hash) file_hash, image_id
FROM files
WHERE part = 0
  AND file_hash IN (SELECT file_hash FROM files WHERE part = 0 AND file_hash IS NOT NULL
                    GROUP BY 1 HAVING count(*) > 1)
ORDER BY file_hash, is_complete DESC
