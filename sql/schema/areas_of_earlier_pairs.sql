-- Give each pair from before there were areas one: the whole image, or the bounds of its points.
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
    CROSS JOIN LATERAL (SELECT relation IN ('same', 'variant', 'inside') AS is_whole) AS kind
    LEFT JOIN LATERAL (
        SELECT points[n][1] AS x, points[n][2] AS y, points[n][3] AS u, points[n][4] AS v
        FROM generate_subscripts(points, 1) AS n
    ) AS pairs ON true
    WHERE images.id = matches.image_id
    GROUP BY is_whole, width, height
)
WHERE EXISTS (SELECT FROM images WHERE images.id = matches.image_id)
