-- Add a scope's new images to the work, and drop those that have left it. An image that comes
-- after others are done will not be looked for by them, so its own search has to be thorough.
WITH members AS (
    SELECT DISTINCT image_id FROM files WHERE {members}
), lapsed AS (
    DELETE FROM duplicate_searches AS search
    WHERE scope = {scope} AND NOT EXISTS (SELECT FROM members WHERE image_id = search.image_id)
)
INSERT INTO duplicate_searches (image_id, scope, thorough)
SELECT image_id, {scope}, EXISTS (SELECT FROM duplicate_searches WHERE scope = {scope} AND done)
FROM members
ORDER BY image_id
ON CONFLICT DO NOTHING
