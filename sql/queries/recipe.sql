-- What the collection's rows were made with, and its indexes with their own settings.
SELECT settings, generation, built_at, vocabulary, blob_vocabulary,
       (SELECT coalesce(jsonb_object_agg(name, indexes.settings), jsonb_build_object()) FROM indexes)
FROM collection
