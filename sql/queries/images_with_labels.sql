-- The images that have each label as often as it is listed, with their numbers of objects.
WITH wanted AS (
    SELECT label, count(*) AS times FROM unnest(%(labels)s::integer[]) AS label GROUP BY label
), met AS (
    SELECT image_id
    FROM wanted JOIN objects USING (label)
    GROUP BY image_id, label, times
    HAVING count(*) >= times
)
SELECT image_id, (SELECT count(*) FROM objects WHERE objects.image_id = met.image_id)
FROM met
GROUP BY image_id
HAVING count(*) = (SELECT count(*) FROM wanted)
