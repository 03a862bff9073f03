-- The next page of images after a given id, with their keypoints and their files on disk.
SELECT id, hash, width, height, points, outdated,
       ARRAY(SELECT location FROM files WHERE files.image_id = id AND size IS NOT NULL)
FROM (SELECT * FROM images WHERE id > %s ORDER BY id LIMIT 100) AS page
JOIN image_keypoints ON image_id = id
ORDER BY id
