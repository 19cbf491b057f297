"""Keys, keystreams and tags. The relay never imports this package."""
