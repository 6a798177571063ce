"""From one camera's 2D keypoints to 3D poses."""
