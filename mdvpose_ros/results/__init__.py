"""Skeletons in files: streams, CSV, TRC and bags."""
