-- What the files at some paths were when they were ingested.
SELECT location, size, mtime_ns, coalesce(file_hash, hash)
FROM files JOIN images ON id = image_id
WHERE location = ANY(%b) AND part = 0 AND size IS NOT NULL
