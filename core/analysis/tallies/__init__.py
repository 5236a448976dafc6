"""A module per family of metrics: what it counts in a video, and how it sums videos up. `table` lists them."""
