CREATE VIEW region_features AS
SELECT image_id,
       region,
       (centre[1] * images.width)::real AS centre_x,
       (centre[2] * images.height)::real AS centre_y,
       numbers[1:64] AS colour,
       numbers[65:120] AS texture,
       numbers[121:133] AS shape
FROM regions
JOIN images ON id = image_id
JOIN region_graphs AS graph USING (image_id)
CROSS JOIN substring(graph.regions FROM 40 * region + 1 FOR 40) AS record
CROSS JOIN substring(graph.features FROM 266 * region + 1 FOR 266) AS halves
CROSS JOIN LATERAL (
    SELECT array_agg(
        float_of(uint16_at(record, place) + 65536::bigint * uint16_at(record, place + 2), 8, 23)
        ORDER BY place
    )
    FROM generate_series(12, 16, 4) AS place
) AS singles (centre)
CROSS JOIN LATERAL (
    SELECT array_agg(float_of(uint16_at(halves, place), 5, 10) ORDER BY place)
    FROM generate_series(0, 264, 2) AS place
) AS features (numbers);

COMMENT ON VIEW region_features IS
    'Each region''s centre and 133 features. They are unpacked as they are read.';
COMMENT ON COLUMN region_features.image_id IS 'The image, in images.';
COMMENT ON COLUMN region_features.region IS 'The region, in regions.';
COMMENT ON COLUMN region_features.centre_x IS 'Its centre, in pixels from the left edge.';
COMMENT ON COLUMN region_features.centre_y IS 'Its centre, in pixels from the top edge.';
COMMENT ON COLUMN region_features.colour IS
    'Its share, from 0 to 1, in each of 64 bins: 1 + 16 r + 4 g + b, of each colour''s top 2 bits.';
COMMENT ON COLUMN region_features.texture IS 'Haralick''s 14 measures in each of 4 directions.';
COMMENT ON COLUMN region_features.shape IS '13 magnitudes of Zernike moments.';
