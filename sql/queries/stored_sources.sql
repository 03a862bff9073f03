-- Some images, each with its keypoints and its files on disk.
SELECT id, hash, width, height, points, coalesce(outdated, false),
       ARRAY(SELECT location FROM files WHERE files.image_id = id AND size IS NOT NULL)
FROM images
LEFT JOIN image_keypoints ON image_id = id
WHERE id = ANY(%b::integer[])
ORDER BY id
