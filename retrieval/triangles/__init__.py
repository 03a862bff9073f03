"""Δ-TSR: choosing triangles of keypoints, signing them and comparing signatures.

Hoang, Gouet-Brunet, Rukoz and Manouvrier, "Δ-TSR: a description of spatial relationships between
objects for image retrieval".
"""
