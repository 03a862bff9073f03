-- Which images have the least detail, and so are the hardest to find by triangles?
SELECT image_id, keypoints, signatures, width, height, path
FROM image_figures
ORDER BY keypoints, image_id
LIMIT 10;
