-- The ids of all images that have a file passing a test, in one order.
SELECT array_agg(id ORDER BY key {direction} NULLS LAST, id)
FROM (
    SELECT id, {key} AS key FROM images JOIN files ON image_id = id WHERE {test} GROUP BY id
) AS keyed
