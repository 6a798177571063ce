"""The demo: real footage, its rig, and a video of the result."""
