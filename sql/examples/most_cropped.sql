-- Which pictures were cropped most often, and how many of the crops were mirrored or turned?
-- Run `retrieval duplicates` first.
SELECT path, crops, mirrored, turned
FROM (
    SELECT image_id,
           count(*) AS crops,
           count(*) FILTER (WHERE mirrored) AS mirrored,
           count(*) FILTER (WHERE abs(rotation) > 5) AS turned
    FROM matches
    WHERE relation = 'contains' AND NOT dismissed
    GROUP BY image_id
) AS counted
JOIN image_figures USING (image_id)
ORDER BY crops DESC, path
LIMIT 10;
