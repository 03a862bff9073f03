-- What do this image's triangles look like? With psql's -At, this prints an SVG file to lay over
-- the picture.
\if :{?image} \else \set image 1 \endif

SELECT xmlelement(
    NAME svg,
    xmlattributes('http://www.w3.org/2000/svg' AS xmlns, width, height, 'none' AS fill, 'red' AS stroke),
    xmlagg(xmlelement(
        NAME polygon,
        xmlattributes(translate(concat_ws(' ', place_i, place_j, place_k), '()', '') AS points)
    ))
) AS svg
FROM triangles
JOIN images ON id = image_id
WHERE image_id = :image
GROUP BY width, height;
