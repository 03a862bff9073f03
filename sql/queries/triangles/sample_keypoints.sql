-- The keypoints of so many images. Hashes are as good as random, and the same on every run.
SELECT points
FROM images JOIN image_keypoints ON image_id = id
ORDER BY hash
LIMIT %s
