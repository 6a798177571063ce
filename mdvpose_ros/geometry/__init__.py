"""Lenses, rotations, Procrustes alignment and the links of a body."""
