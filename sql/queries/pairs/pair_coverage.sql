-- Between two subsets: the pairs whose pixels were not compared, and those that were dismissed.
WITH ours AS (
    SELECT image_id, location FROM files WHERE {ours}
), theirs AS (
    SELECT image_id, location FROM files WHERE {theirs}
), pairs AS (
    SELECT DISTINCT least(image_id, other_id), greatest(image_id, other_id), clone, dismissed,
           agreement IS NULL AND clone = 0 AS unchecked
    FROM matches
    WHERE (clone > 0) = {clones}
      AND image_id IN (SELECT image_id FROM ours) AND other_id IN (SELECT image_id FROM theirs)
)
SELECT count(*) FILTER (WHERE unchecked AND NOT dismissed),
       count(*) FILTER (WHERE dismissed) + (
           SELECT count(*) FROM dismissals
           WHERE NOT {clones} AND (
               location_a IN (SELECT location FROM ours) AND location_b IN (SELECT location FROM theirs)
               OR location_b IN (SELECT location FROM ours) AND location_a IN (SELECT location FROM theirs))
       ),
       (SELECT count(*) FROM failures WHERE NOT is_empty)
FROM pairs
