-- Some images' vectors of one kind, each after its id, as one packed value.
SELECT string_agg(int4send(image_id) || array_send(vector), '')
FROM image_vectors
WHERE image_id = ANY(%(ids)b) AND name = %(name)s
