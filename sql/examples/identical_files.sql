-- Which files have the same bytes, and how much room do the spare copies take?
SELECT image_id, count(*) AS files, sum(size) - max(size) AS spare_bytes,
       string_agg(path, ' ' ORDER BY path) AS paths
FROM files
WHERE part = 0  -- A document has a row for each of its pictures.
GROUP BY image_id, file_hash
HAVING count(*) > 1
ORDER BY spare_bytes DESC, image_id;
