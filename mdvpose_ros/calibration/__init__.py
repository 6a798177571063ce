"""What is known of a camera: its lens and pose from settings, `CameraInfo` and tf."""
