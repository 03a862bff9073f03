-- A kind of vector's space. Its quantiser is left out if the caller has that one already.
SELECT first_cell,
       CASE WHEN fitted_at IS DISTINCT FROM %(known)s::timestamptz THEN quantiser END,
       fitted_to, fitted_at
FROM vector_spaces
WHERE name = %(name)s
