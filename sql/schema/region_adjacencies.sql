CREATE VIEW region_adjacencies AS
SELECT edge.image_id,
       ours.region,
       ours.blob,
       ours.area,
       theirs.region AS neighbour,
       theirs.blob AS neighbour_blob,
       theirs.area AS neighbour_area,
       theirs.parent IS NOT DISTINCT FROM ours.region AS surrounds
FROM region_edges AS edge
CROSS JOIN LATERAL (VALUES (a, b), (b, a)) AS side (region, neighbour)
JOIN regions AS ours ON ours.image_id = edge.image_id AND ours.region = side.region
JOIN regions AS theirs ON theirs.image_id = edge.image_id AND theirs.region = side.neighbour;

COMMENT ON VIEW region_adjacencies IS 'Two rows for two regions that touch, one from each side.';
COMMENT ON COLUMN region_adjacencies.image_id IS 'The image, in images.';
COMMENT ON COLUMN region_adjacencies.region IS 'One region, in regions.';
COMMENT ON COLUMN region_adjacencies.blob IS 'Its kind, in blobs.';
COMMENT ON COLUMN region_adjacencies.area IS 'Its share of the picture, from 0 to 1.';
COMMENT ON COLUMN region_adjacencies.neighbour IS 'The region that it touches.';
COMMENT ON COLUMN region_adjacencies.neighbour_blob IS 'The neighbour''s kind, in blobs.';
COMMENT ON COLUMN region_adjacencies.neighbour_area IS 'The neighbour''s share, from 0 to 1.';
COMMENT ON COLUMN region_adjacencies.surrounds IS 'Whether the region is the neighbour''s parent.';
