CREATE VIEW keypoints AS
SELECT image_id,
       point,
       uint16_at(record, 8) AS label,
       (uint16_at(record, 0) / 65536::float8 * width)::real AS x,
       (uint16_at(record, 2) / 65536::float8 * height)::real AS y,
       (uint16_at(record, 4) / 65536::float8 * greatest(width, height))::real AS size,
       (uint16_at(record, 6) / 65536::float8 * 360)::real AS orientation,
       (2 ^ (get_byte(record, 10) / 16::float8 - 8))::real AS contrast,
       get_byte(record, 11) AS repeats,
       ARRAY(SELECT (get_byte(record, place) # 128) - 128
             FROM generate_series(12, length(record) - 1) AS place) AS descriptor
FROM image_keypoints
JOIN images ON id = image_id
CROSS JOIN generate_series(0, keypoint_count(points) - 1) AS point
CROSS JOIN keypoint_record(points, point) AS record;

COMMENT ON VIEW keypoints IS
    'One row for each keypoint. They are unpacked as they are read, so ask for some images only.';
COMMENT ON COLUMN keypoints.image_id IS 'The image, in images.';
COMMENT ON COLUMN keypoints.point IS 'Its number within the image, from 0 for the best.';
COMMENT ON COLUMN keypoints.label IS 'Its visual word, from 1.';
COMMENT ON COLUMN keypoints.x IS 'Pixels from the left edge.';
COMMENT ON COLUMN keypoints.y IS 'Pixels from the top edge.';
COMMENT ON COLUMN keypoints.size IS 'The σ of the blur at which it was found, in pixels.';
COMMENT ON COLUMN keypoints.orientation IS 'Degrees clockwise from the x axis, from 0 to 360.';
COMMENT ON COLUMN keypoints.contrast IS 'How much it stands out, in grey levels.';
COMMENT ON COLUMN keypoints.repeats IS 'Its look-alikes in the image, itself included: 1 to 255.';
COMMENT ON COLUMN keypoints.descriptor IS
    'What it looks like: 32 numbers from -127 to 127, compared by their cosine.';
