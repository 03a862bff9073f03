-- How many images no file would hold without some files, apart from those named.
SELECT count(*)
FROM (SELECT DISTINCT image_id FROM files
      WHERE location = ANY(%(locations)b) AND image_id <> ALL(%(named)b::integer[])) AS held
WHERE NOT EXISTS (SELECT FROM files
                  WHERE image_id = held.image_id AND location <> ALL(%(locations)b))
