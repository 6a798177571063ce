"""Data, losses, metrics and the trainer of both lifting networks."""
