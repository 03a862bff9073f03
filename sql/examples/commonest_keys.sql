-- Which triples of labels occur most? A key in many images says little about any of them, and
-- one with many signatures in few images is a repeating pattern.
SELECT label_i, label_j, label_k, signatures, images,
       round(ln((SELECT count(*) FROM images)::numeric / images), 2) AS idf
FROM frequent_keys
LIMIT 10;
