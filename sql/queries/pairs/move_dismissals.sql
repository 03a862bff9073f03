-- Let dismissed pairs of identical files follow those that move, all at once, as in a swap.
WITH given AS (
    SELECT * FROM unnest(%b::bytea[], %b::bytea[], %b::bytea[]) AS given (hash, old, new)
), moves AS (
    SELECT * FROM given
    UNION  -- A container takes all of its pictures along.
    SELECT images.hash, old, new
    FROM given
    JOIN files ON location = new AND file_hash = given.hash
    JOIN images ON id = image_id
), before AS (
    DELETE FROM dismissals USING moves
    WHERE hash_a = hash AND old IN (location_a, location_b)
    RETURNING dismissals.*
), after AS (
    SELECT hash_a, coalesce(a.new, location_a) AS a, coalesce(b.new, location_b) AS b, dismissed_at
    FROM before
    LEFT JOIN moves AS a ON (a.hash, a.old) = (hash_a, location_a)
    LEFT JOIN moves AS b ON (b.hash, b.old) = (hash_a, location_b)
)
INSERT INTO dismissals (hash_a, hash_b, location_a, location_b, dismissed_at)
SELECT hash_a, hash_a, least(a, b), greatest(a, b), dismissed_at
FROM after
ORDER BY 1  -- Finishes the deletion first.
ON CONFLICT DO NOTHING
