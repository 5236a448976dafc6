"""A small synthetic project in which every panel has something to show."""
