CREATE FUNCTION keypoint_place(points bytea, point integer, width integer, height integer)
RETURNS point
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN pg_catalog.point(
    (uint16_at(keypoint_record(points, point), 0) / 65536::float8 * width)::real,
    (uint16_at(keypoint_record(points, point), 2) / 65536::float8 * height)::real
);

COMMENT ON FUNCTION keypoint_place IS
    'Where one of image_keypoints.points lies, in an image of this width and height.';


-- The planner leaves out the joins when no place is asked for.
CREATE VIEW triangles AS
SELECT s.image_id,
       k1,
       label_of(k1, 1) AS label_i,
       label_of(k1, 2) AS label_j,
       label_of(k1, 3) AS label_k,
       k2 AS angle_i,
       k3 AS angle_j,
       greatest(180 - k2 - k3, 0)::smallint AS angle_k,
       nullif(k4, -1) AS orientation_i,
       nullif(k5, -1) AS orientation_j,
       point_i,
       point_j,
       point_k,
       coalesce(keypoint_place(points, point_i, width, height), point(i.x, i.y)) AS place_i,
       coalesce(keypoint_place(points, point_j, width, height), point(j.x, j.y)) AS place_j,
       coalesce(keypoint_place(points, point_k, width, height), point(k.x, k.y)) AS place_k
FROM signatures AS s
LEFT JOIN images ON id = s.image_id
LEFT JOIN image_keypoints AS packed ON packed.image_id = s.image_id
LEFT JOIN objects AS i ON i.image_id = s.image_id AND i.object = point_i
LEFT JOIN objects AS j ON j.image_id = s.image_id AND j.object = point_j
LEFT JOIN objects AS k ON k.image_id = s.image_id AND k.object = point_k;

COMMENT ON VIEW triangles IS 'The signatures decoded, with their corners. Ask by image_id or k1.';
COMMENT ON COLUMN triangles.image_id IS 'The image, in images.';
COMMENT ON COLUMN triangles.k1 IS 'The three labels as one number, as in signatures.';
COMMENT ON COLUMN triangles.label_i IS 'The highest of the three labels, from 1.';
COMMENT ON COLUMN triangles.label_j IS 'The middle label.';
COMMENT ON COLUMN triangles.label_k IS 'The lowest label.';
COMMENT ON COLUMN triangles.angle_i IS 'k2: the angle at corner i, in degrees from 0 to 180.';
COMMENT ON COLUMN triangles.angle_j IS 'k3: the angle at corner j, in degrees from 0 to 180.';
COMMENT ON COLUMN triangles.angle_k IS 'The third angle, in degrees from 0 to 180.';
COMMENT ON COLUMN triangles.orientation_i IS
    'k4: the orientation of i relative to k, in degrees from 0 to 180. Null if it has none.';
COMMENT ON COLUMN triangles.orientation_j IS 'k5: the same for j.';
COMMENT ON COLUMN triangles.point_i IS 'Corner i, in keypoints or in objects.';
COMMENT ON COLUMN triangles.point_j IS 'Corner j, likewise.';
COMMENT ON COLUMN triangles.point_k IS 'Corner k, likewise.';
COMMENT ON COLUMN triangles.place_i IS 'Corner i in pixels: x is place_i[0] and y is place_i[1].';
COMMENT ON COLUMN triangles.place_j IS 'Corner j in pixels.';
COMMENT ON COLUMN triangles.place_k IS 'Corner k in pixels.';
