"""Every reuse in a collection: found by stored keypoints, and settled by the files' pixels."""
