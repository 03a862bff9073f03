-- Which test files appear in the training split? Run this first:
--   retrieval duplicates --where split=test --against split=train
SELECT DISTINCT ON (path) path, relation, other_path
FROM reuses
WHERE metadata ->> 'split' = 'test' AND other_metadata ->> 'split' = 'train'
ORDER BY path, image_coverage DESC;
