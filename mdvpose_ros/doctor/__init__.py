"""Finds what is wrong with an install or a running graph."""
