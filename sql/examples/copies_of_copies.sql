-- Which files does a chain of copies and crops lead to from this image?
-- Run `retrieval duplicates` first.
\if :{?image} \else \set image 1 \endif

WITH RECURSIVE reached (image_id) AS (
    SELECT :image
    UNION
    SELECT other_id
    FROM reached JOIN matches USING (image_id)
    WHERE relation <> 'shared_part' AND NOT dismissed
)
SELECT image_id, path FROM reached JOIN files USING (image_id) ORDER BY image_id, path;
