"""Compress images after they are encrypted."""
