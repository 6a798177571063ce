"""Synthetic people, cameras and detector faults."""
