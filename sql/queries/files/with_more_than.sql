-- The files that hold one of some images, and another image too.
SELECT DISTINCT location
FROM files
WHERE image_id = ANY(%(ids)b::integer[])
  AND EXISTS (SELECT FROM files AS other
              WHERE other.location = files.location AND other.image_id <> ALL(%(ids)b::integer[]))
