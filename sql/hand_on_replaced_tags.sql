-- An editor may rename the original and save in its place. The original has then moved, so its
-- new path gets the tags too, unless it has others of its own.
WITH replaced AS (
    UPDATE files SET former_image_id = NULL
    FROM (SELECT location, former_image_id FROM files WHERE former_image_id IS NOT NULL) AS before
    WHERE files.location = before.location
    RETURNING before.former_image_id, tags, added_at
)
UPDATE files SET tags = replaced.tags
FROM replaced
WHERE files.image_id = replaced.former_image_id
  AND files.former_image_id IS NULL
  AND files.added_at > replaced.added_at
  AND files.tags <@ replaced.tags
