-- What has changed in the meaning of 0.1.0's tables and columns.
COMMENT ON TABLE files IS
    'One row for each picture at each path, with its metadata. Most files have one.';
COMMENT ON COLUMN images.hash IS 'SHA-256 of the picture''s bytes, or of what it is decoded from.';
COMMENT ON COLUMN keypoints.repeats IS
    'Its look-alikes in the image, itself included: 1 to 255.'
    ' On a page, 0 marks the first point of each panel.';
COMMENT ON COLUMN matches.relation IS
    'same; variant (it lines up but is not shown to be the same);'
    ' inside (the image is a part of the other); contains; or shared_part.';
