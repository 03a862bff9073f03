CREATE VIEW frequent_keys AS
SELECT k1,
       label_of(k1, 1) AS label_i,
       label_of(k1, 2) AS label_j,
       label_of(k1, 3) AS label_k,
       count(*) AS signatures,
       count(DISTINCT image_id) AS images
FROM signatures
GROUP BY k1
ORDER BY signatures DESC, k1;

COMMENT ON VIEW frequent_keys IS
    'Each k1 in use, the most frequent first. Unless asked for one k1, it reads the whole index.';
COMMENT ON COLUMN frequent_keys.k1 IS 'The three labels as one number, as in signatures.';
COMMENT ON COLUMN frequent_keys.label_i IS 'The highest of the three labels, from 1.';
COMMENT ON COLUMN frequent_keys.label_j IS 'The middle label.';
COMMENT ON COLUMN frequent_keys.label_k IS 'The lowest label.';
COMMENT ON COLUMN frequent_keys.signatures IS 'The number of triangles with these labels.';
COMMENT ON COLUMN frequent_keys.images IS 'The number of images that have one.';
