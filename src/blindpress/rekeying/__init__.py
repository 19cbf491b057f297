"""Changing who can open a file. No rekeying takes a file from someone who has already had it."""
