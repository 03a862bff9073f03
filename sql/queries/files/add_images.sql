-- Add the images whose content is new, and return those. Ids follow the order given, while rows
-- are inserted in order of hash, so that writers with the same content cannot deadlock.
WITH numbered AS MATERIALIZED (
    SELECT nextval(pg_get_serial_sequence('images', 'id')) AS id, hash, width, height
    FROM unnest(%b::bytea[], %b::integer[], %b::integer[]) AS given (hash, width, height)
)
INSERT INTO images (id, hash, width, height)
SELECT * FROM numbered ORDER BY hash
ON CONFLICT (hash) DO NOTHING
RETURNING hash, id
