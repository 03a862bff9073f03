"""Δ-TSR: keypoints, their labels, triangle signatures and verification. Arrays in, arrays out.

Hoang, Gouet-Brunet, Rukoz and Manouvrier, "Δ-TSR: a description of spatial relationships between
objects for image retrieval".
"""
