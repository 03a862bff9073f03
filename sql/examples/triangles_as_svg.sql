-- What do this image's triangles look like? With psql's -At, this prints an SVG file to lay over
-- the picture.
\if :{?image} \else \set image 1 \endif

SELECT format(
    '<svg xmlns="http://www.w3.org/2000/svg" width="%s" height="%s" fill="none" stroke="red">%s</svg>',
    width,
    height,
    string_agg(
        translate(format('<polygon points="%s %s %s"/>', place_i, place_j, place_k), '()', ''), ''
    )
) AS svg
FROM triangles
JOIN images ON id = image_id
WHERE image_id = :image
GROUP BY width, height;
