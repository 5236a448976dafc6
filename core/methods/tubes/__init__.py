"""Object tubes and the segmentation that they guide (Drayer and Brox 2016), one stage per module."""
