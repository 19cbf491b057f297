"""Pictures inside a file, each with a recipe that rebuilds its bytes from its samples.

A recipe is part of the format: it is integer-exact, and calls no library's encoder. It comes from anyone who has the
public key, so its fields have ranges and its work is bounded by the size of its pages.
"""
