"""Rebuilds the models of the layered scheme: ``python -m training.layered DATA``."""
