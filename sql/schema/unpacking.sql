-- What reads the packed values. A body between BEGIN ATOMIC and END, or after RETURN, is bound to
-- this schema when it is made, so every function here works on any search path.

CREATE FUNCTION key_of(label_i integer, label_j integer, label_k integer) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ((label_i - 1)::bigint * 65536 + label_j - 1) * 65536 + label_k - 1;

COMMENT ON FUNCTION key_of IS 'k1 for three labels, given in falling order.';


CREATE FUNCTION label_of(k1 bigint, corner integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ((k1 >> 16 * (3 - corner)) & 65535)::integer + 1;

COMMENT ON FUNCTION label_of IS 'The label in k1 of corner 1, 2 or 3, which are i, j and k.';


CREATE FUNCTION keypoint_count(points bytea) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN length(points) / 44;

COMMENT ON FUNCTION keypoint_count IS 'The number of records in image_keypoints.points.';


-- A slice of an uncompressed value is fetched without the rest.
CREATE FUNCTION keypoint_record(points bytea, point integer) RETURNS bytea
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN substring(points FROM 44 * point + 1 FOR 44);

COMMENT ON FUNCTION keypoint_record IS 'One record of image_keypoints.points, numbered from 0.';


CREATE FUNCTION uint16_at(bytes bytea, place integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN get_byte(bytes, place) + 256 * get_byte(bytes, place + 1);

COMMENT ON FUNCTION uint16_at IS 'The little-endian 16-bit number at a byte offset.';


CREATE FUNCTION float_of(bits bigint, exponent_bits integer, fraction_bits integer) RETURNS real
LANGUAGE sql IMMUTABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT sign * (fraction + least(exponent, 1)) * 2::float8 ^ (greatest(exponent, 1) - bias)
    FROM (
        SELECT 1 - 2 * (bits >> exponent_bits + fraction_bits) AS sign,
               (bits >> fraction_bits) % (1 << exponent_bits) AS exponent,
               (1 << exponent_bits - 1) - 1 AS bias,
               bits % (1 << fraction_bits) / (1 << fraction_bits)::float8 AS fraction
    ) AS parts;
END;

COMMENT ON FUNCTION float_of IS
    'The finite IEEE 754 number with these bits. Halves have widths 5 and 10, singles 8 and 23.';
