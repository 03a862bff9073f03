-- After pictures were taken out of some files: the first that is left becomes part 0.
UPDATE files SET is_complete = false, part = CASE WHEN part = first THEN 0 ELSE part END
FROM (SELECT location, min(part) AS first FROM files WHERE location = ANY(%b) GROUP BY 1) AS kept
WHERE files.location = kept.location
