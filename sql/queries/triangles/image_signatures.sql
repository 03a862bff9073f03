-- The keys of each of some images, as one packed value an image.
SELECT image_id, string_agg(record_send(ROW(k1, k2, k3, k4, k5)), '')
FROM signatures
WHERE image_id = ANY(%b)
GROUP BY image_id
