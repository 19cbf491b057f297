"""Trains the networks of `blindpress.restore` and of the deepnc scheme."""
