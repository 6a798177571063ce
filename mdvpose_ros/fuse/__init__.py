"""From many views to one track per person."""
