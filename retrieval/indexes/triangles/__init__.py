"""Keypoints and Δ-TSR signatures, and finding a picture by them."""
