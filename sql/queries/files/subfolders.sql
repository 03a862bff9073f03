-- The images that pass a test, counted in all (the row with no name) and by the folder that
-- starts at one byte of their paths. Files that lie in no such folder have the name '/'.
SELECT name, count(DISTINCT image_id)
FROM (
    SELECT image_id,
           CASE WHEN slash > 0 THEN substr(rest, 1, slash - 1) ELSE '/' END AS name
    FROM files, substr(location, {start}) AS rest, position('/'::bytea IN rest) AS slash
    WHERE {test}
) AS placed
GROUP BY ROLLUP (name)
ORDER BY name NULLS FIRST
