-- Which images have the most triangles of this one? No pixel is read and nothing is verified:
-- one or two shared triangles can be chance.
\if :{?image} \else \set image 1 \endif

SELECT image_id, triangles, round(share::numeric, 3) AS share, path
FROM images_sharing_triangles(:image)
JOIN image_figures USING (image_id)
ORDER BY triangles DESC, image_id
LIMIT 10;
