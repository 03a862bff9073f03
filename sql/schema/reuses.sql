CREATE VIEW reuses AS
WITH pairs AS NOT MATERIALIZED (
    SELECT image_id, other_id, relation, sim, inliers, mirrored, rotation, scale,
           query_coverage, image_coverage
    FROM matches
    WHERE clone = 0 AND NOT dismissed
    UNION ALL
    SELECT id, id, 'identical', 1, 0, false, 0, 1, 1, 1 FROM images
)
SELECT ours.path,
       theirs.path AS other_path,
       pairs.*,
       ours.metadata,
       theirs.metadata AS other_metadata
FROM pairs
JOIN files AS ours ON ours.image_id = pairs.image_id
JOIN files AS theirs ON theirs.image_id = other_id AND theirs.location <> ours.location
WHERE NOT EXISTS (
    SELECT FROM dismissals JOIN images ON hash = hash_a
    WHERE id = pairs.image_id AND id = other_id
      AND location_a = least(ours.location, theirs.location)
      AND location_b = greatest(ours.location, theirs.location)
);

COMMENT ON VIEW reuses IS
    'matches by file, with identical files and without dismissed pairs. Two rows for each pair.';
COMMENT ON COLUMN reuses.path IS 'One file.';
COMMENT ON COLUMN reuses.other_path IS 'The file that it appears in.';
COMMENT ON COLUMN reuses.image_id IS 'What the file holds, in images.';
COMMENT ON COLUMN reuses.other_id IS 'What the other holds.';
COMMENT ON COLUMN reuses.relation IS 'identical for the same bytes, or else as in matches.';
COMMENT ON COLUMN reuses.sim IS 'SIM: how alike their triangles are, from 0 to 1.';
COMMENT ON COLUMN reuses.inliers IS 'The number of verified pairs of points. 0 if identical.';
COMMENT ON COLUMN reuses.mirrored IS 'Whether the picture is mirrored left to right in the other.';
COMMENT ON COLUMN reuses.rotation IS 'Degrees clockwise after mirroring, from -180 to 180.';
COMMENT ON COLUMN reuses.scale IS 'The other''s pixels for one of this file''s.';
COMMENT ON COLUMN reuses.query_coverage IS 'The share of this picture that matches, from 0 to 1.';
COMMENT ON COLUMN reuses.image_coverage IS 'The share of the other that matches, from 0 to 1.';
COMMENT ON COLUMN reuses.metadata IS 'The file''s metadata.';
COMMENT ON COLUMN reuses.other_metadata IS 'The other file''s metadata.';
