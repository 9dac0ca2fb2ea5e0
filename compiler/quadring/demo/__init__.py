"""A picture through the camera pins and the dies, and the detector that shows it off."""
