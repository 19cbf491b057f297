"""A module or package for each file format. Each is imported when a file needs it."""
