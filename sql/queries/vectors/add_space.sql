-- Give a kind of vector the first range of cells that is free, unless it has one.
INSERT INTO vector_spaces (name, first_cell, quantiser, fitted_to)
SELECT %(name)s, min(cell), %(quantiser)b, 0
FROM generate_series(0, 32767, %(cells)s::integer) AS cell
WHERE cell NOT IN (SELECT first_cell FROM vector_spaces)
ON CONFLICT (name) DO NOTHING
