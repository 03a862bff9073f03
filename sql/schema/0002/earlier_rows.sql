-- Bring the rows that 0.1.0 stored into line with the new tables and columns.

INSERT INTO indexes
SELECT name, tables, jsonb_build_object(), true
FROM collection, (VALUES
    ('triangles', ARRAY['image_keypoints', 'signatures']),
    ('regions', ARRAY['region_graphs', 'regions', 'region_edges', 'region_keys']),
    ('layout', ARRAY['objects', 'signatures'])
) AS kinds (name, tables)
WHERE (name = 'layout') = (settings ->> 'extractor' = 'objects');

-- The collection's first command fills this one in, from the stored keypoints.
INSERT INTO indexes
SELECT 'vlad', ARRAY['image_vectors'], jsonb_build_object(), NOT EXISTS (SELECT FROM images)
FROM collection
WHERE settings ->> 'extractor' = 'hessian';

-- Under standard_conforming_strings=off, a path's bytes were stored as their hexadecimal text.
WITH garbled AS MATERIALIZED (
    SELECT location, encode(substring(location FROM 3), 'escape') AS hex
    FROM files
    WHERE substring(location FOR 2) = decode('5c78', 'hex') AND left(path, 1) <> chr(92)
)
UPDATE files SET location = decode(hex, 'hex')
FROM garbled
WHERE files.location = garbled.location
  AND NOT EXISTS (SELECT FROM files AS other WHERE other.location = decode(hex, 'hex'));

-- Only the first page or frame was read. A JPEG has no others, so it need not be opened again.
UPDATE files SET is_complete = false WHERE size IS NOT NULL AND path !~* '[.]jpe?g$';

-- More formats are read now, and some files failed for lack of memory, so each gets another try.
UPDATE failures SET attempt = NULL;

-- Those searches left out negatives and plain pictures. The pairs that they found stay.
DELETE FROM duplicate_searches;

-- No pixels were compared.
UPDATE matches SET relation = 'variant', changes = '{unchecked}' WHERE relation = 'same';

-- Each pair gets one area, which is the whole image or the bounds of its points.
UPDATE matches
SET areas = (
    SELECT jsonb_build_array(jsonb_build_object(
        'query_outline',
        CASE WHEN is_whole THEN ARRAY[[0, 0], [width, 0], [width, height], [0, height]]
             ELSE ARRAY[[min(x), min(y)], [max(x), min(y)], [max(x), max(y)], [min(x), max(y)]]
        END,
        'outline',
        CASE WHEN is_whole THEN outline
             ELSE ARRAY[[min(u), min(v)], [max(u), min(v)], [max(u), max(v)], [min(u), max(v)]]
        END,
        'inliers', inliers, 'mirrored', mirrored, 'rotation', rotation, 'scale', scale))
    FROM images
    CROSS JOIN LATERAL (SELECT relation IN ('variant', 'inside') AS is_whole) AS kind
    LEFT JOIN LATERAL (
        SELECT points[n][1] AS x, points[n][2] AS y, points[n][3] AS u, points[n][4] AS v
        FROM generate_subscripts(points, 1) AS n
    ) AS pairs ON true
    WHERE images.id = matches.image_id
    GROUP BY is_whole, width, height
)
WHERE EXISTS (SELECT FROM images WHERE images.id = matches.image_id)
