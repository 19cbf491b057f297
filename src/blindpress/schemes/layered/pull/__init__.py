"""Pulling a page that nobody has measured: the receiver asks the relay for bits until each block decodes."""
