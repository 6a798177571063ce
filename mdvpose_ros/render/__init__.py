"""Pictures of skeletons, for `mdvpose render` and the demo."""
