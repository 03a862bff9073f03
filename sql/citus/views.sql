-- The views of sql/schema that read signatures, in forms that Citus can plan.

-- For the view image_figures, as Citus cannot plan a sub-select on signatures for each image.
CREATE OR REPLACE FUNCTION signatures_of(image integer) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
AS 'BEGIN RETURN (SELECT count(*) FROM signatures WHERE image_id = image); END';

CREATE OR REPLACE FUNCTION keys_of(image integer) RETURNS bigint
LANGUAGE plpgsql STABLE SET search_path FROM CURRENT
AS 'BEGIN RETURN (SELECT count(DISTINCT k1) FROM signatures WHERE image_id = image); END';

COMMENT ON FUNCTION signatures_of IS 'The number of an image''s signatures.';
COMMENT ON FUNCTION keys_of IS 'The number of distinct k1 among them.';

CREATE OR REPLACE VIEW image_figures AS
SELECT id AS image_id,
       (SELECT path FROM files WHERE image_id = id ORDER BY added_at, location LIMIT 1) AS path,
       width,
       height,
       (SELECT count(*) FROM files WHERE image_id = id) AS files,
       coalesce(keypoint_count(points), 0) AS keypoints,
       signatures_of(id) AS signatures,
       keys_of(id) AS keys,
       (SELECT count(*) FROM regions WHERE image_id = id) AS regions,
       (SELECT count(*) FROM matches WHERE image_id = id AND clone = 0 AND NOT dismissed) AS matches
FROM images
LEFT JOIN image_keypoints ON image_id = id;

-- Without the OFFSET, Citus would sort each shard's keys and not the whole.
CREATE OR REPLACE VIEW frequent_keys AS
SELECT k1,
       label_of(k1, 1) AS label_i,
       label_of(k1, 2) AS label_j,
       label_of(k1, 3) AS label_k,
       count(*) AS signatures,
       count(DISTINCT image_id) AS images
FROM signatures
GROUP BY k1
ORDER BY signatures DESC, k1
OFFSET 0;
