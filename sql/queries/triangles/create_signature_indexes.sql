-- The indexes of `signatures`, as the migrations make them. A first load builds them at its end.
CREATE INDEX IF NOT EXISTS signatures_key ON signatures (k1, k2, k3, k4, k5)
    INCLUDE (code, image_id, point_i, point_j, point_k);
CREATE INDEX IF NOT EXISTS signatures_image ON signatures (image_id);
