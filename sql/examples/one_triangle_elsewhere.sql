-- Where does this image's strongest triangle occur, within 6° of angle and 12° of orientation?
\if :{?image} \else \set image 1 \endif

WITH chosen AS (
    SELECT * FROM signatures WHERE image_id = :image ORDER BY point_i + point_j + point_k LIMIT 1
)
SELECT near.image_id, near.k2, near.k3, near.k4, near.k5,
       bit_count((near.code # chosen.code)::bit(64)) AS differing_bits
FROM chosen, signatures_near(k1, k2, k3, k4, k5, 6, 12) AS near
ORDER BY differing_bits, near.image_id;
