-- Which pictures have a large blue region above a large green one, as sky over a field?
SELECT DISTINCT image_id, path
FROM regions AS sky
JOIN regions AS field USING (image_id)
JOIN files USING (image_id)
WHERE sky.area > 0.2 AND sky.blue > greatest(sky.red, sky.green) + 20
  AND field.area > 0.2 AND field.green > greatest(field.red, field.blue) + 20
  AND sky.y + sky.height / 2 < field.y
ORDER BY image_id, path;
