-- The stored verdicts by path, less those that a later ingest or removal has outdated.
CREATE VIEW file_verdicts AS
SELECT files.path,
       files.image_id,
       group_number,
       (SELECT path FROM files WHERE location = best LIMIT 1) AS best,
       verdict,
       reason,
       keeper.path AS kept,
       files.size,
       files.location
FROM verdicts
JOIN files USING (location, image_id)
LEFT JOIN files AS keeper ON keeper.location = kept AND keeper.image_id = kept_id
WHERE kept IS NULL OR keeper.path IS NOT NULL;

COMMENT ON VIEW file_verdicts IS
    'Each file of a group, as `retrieval duplicates` last judged it. Only --discard reads it again.';
COMMENT ON COLUMN file_verdicts.path IS 'The file.';
COMMENT ON COLUMN file_verdicts.image_id IS 'What it holds, in images.';
COMMENT ON COLUMN file_verdicts.group_number IS 'Its group, from 1 for the largest.';
COMMENT ON COLUMN file_verdicts.best IS 'The group''s best file, or null if none can be named.';
COMMENT ON COLUMN file_verdicts.verdict IS 'best, spare, keep or link.';
COMMENT ON COLUMN file_verdicts.reason IS 'Why, in a few words.';
COMMENT ON COLUMN file_verdicts.kept IS 'For a spare file, the one to keep instead.';
COMMENT ON COLUMN file_verdicts.size IS 'Bytes.';
COMMENT ON COLUMN file_verdicts.location IS 'The path''s exact bytes.';
