"""Cameras, rotations, Procrustes alignment and transform trees."""
