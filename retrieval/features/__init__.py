"""From pixels to keypoints, descriptors and words. Arrays in, arrays out."""
