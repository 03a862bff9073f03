"""Aligning two sets of keypoints, and deciding what that proves. Arrays in, arrays out."""
