"""The mdvpose command."""
