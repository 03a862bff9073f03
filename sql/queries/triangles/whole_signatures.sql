-- Every column of some images' signatures, as one packed value.
SELECT string_agg(
    record_send(ROW(k1, code, image_id, k2, k3, k4, k5, point_i, point_j, point_k)), ''
)
FROM signatures
WHERE image_id = ANY(%b)
