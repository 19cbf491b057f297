"""The file format and its limits."""
