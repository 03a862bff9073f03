CREATE VIEW image_figures AS
SELECT id AS image_id,
       (SELECT path FROM files WHERE image_id = id ORDER BY added_at, location LIMIT 1) AS path,
       width,
       height,
       (SELECT count(*) FROM files WHERE image_id = id) AS files,
       coalesce(keypoint_count(points), 0) AS keypoints,
       (SELECT count(*) FROM signatures WHERE image_id = id) AS signatures,
       (SELECT count(DISTINCT k1) FROM signatures WHERE image_id = id) AS keys,
       (SELECT count(*) FROM regions WHERE image_id = id) AS regions,
       (SELECT count(*) FROM matches WHERE image_id = id AND clone = 0 AND NOT dismissed) AS matches
FROM images
LEFT JOIN image_keypoints ON image_id = id;

COMMENT ON VIEW image_figures IS 'One row for each image. Only the figures asked for are counted.';
COMMENT ON COLUMN image_figures.image_id IS 'The image, in images.';
COMMENT ON COLUMN image_figures.path IS 'The first of its files to be ingested.';
COMMENT ON COLUMN image_figures.width IS 'Pixels, as a viewer shows the original.';
COMMENT ON COLUMN image_figures.height IS 'Pixels, as a viewer shows the original.';
COMMENT ON COLUMN image_figures.files IS 'The number of paths that hold it.';
COMMENT ON COLUMN image_figures.keypoints IS 'The number of its keypoints.';
COMMENT ON COLUMN image_figures.signatures IS 'The number of its triangles.';
COMMENT ON COLUMN image_figures.keys IS 'The number of distinct k1 among them.';
COMMENT ON COLUMN image_figures.regions IS 'The number of its regions.';
COMMENT ON COLUMN image_figures.matches IS 'The number of images it is paired with, undismissed.';
