"""From images to 2D keypoints."""
