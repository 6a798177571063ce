"""Bags, videos, keypoint files and calibration files, as frames in order of arrival."""
