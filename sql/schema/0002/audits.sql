-- Whether having no pair means that a file is clean.
CREATE VIEW audits AS
SELECT path,
       image_id,
       scope,
       CASE WHEN done IS NOT TRUE THEN 'waiting' WHEN unchecked THEN 'unchecked' ELSE 'checked' END
           AS state,
       metadata
FROM files LEFT JOIN duplicate_searches USING (image_id);

COMMENT ON VIEW audits IS 'How far `retrieval duplicates` got with each file, in each scope.';
COMMENT ON COLUMN audits.path IS 'The file.';
COMMENT ON COLUMN audits.image_id IS 'What it holds, in images.';
COMMENT ON COLUMN audits.scope IS 'As in duplicate_searches. Null if no run has included it.';
COMMENT ON COLUMN audits.state IS
    'checked; waiting for a run; or unchecked, because it is plain and a file could not be read.';
COMMENT ON COLUMN audits.metadata IS 'The file''s metadata.';
