"""From frames that arrive at any time to regular ticks."""
