"""Indexes of one vector for each image: VLAD from its keypoints, or a model's."""
