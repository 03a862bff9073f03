-- Which kinds of region lie side by side in the most images?
SELECT blob, neighbour_blob, count(DISTINCT image_id) AS images
FROM region_adjacencies
WHERE blob <= neighbour_blob
GROUP BY blob, neighbour_blob
ORDER BY images DESC, blob, neighbour_blob
LIMIT 10;
