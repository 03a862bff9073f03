-- The images that an index does not hold: among some ids, or among all if those are null.
SELECT id
FROM images
WHERE (%(among)b::integer[] IS NULL OR id = ANY(%(among)b::integer[]))
  AND NOT EXISTS (SELECT FROM ({held}) AS held WHERE image_id = images.id)
ORDER BY id
