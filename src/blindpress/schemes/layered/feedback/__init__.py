"""Incremental redundancy for a page that nobody has measured: the receiver asks for bits until each block decodes."""
