"""A second decoder of the layered pyramid, written from container.md, layered.md and the pages that it links to.

It shares no code with blindpress, and keeps the names that those pages use. It is slow, and trusts its input as far as
the checksums and tags allow. When the format changes, change the pages first, and then this package from the pages.
"""
