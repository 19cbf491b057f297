"""Training the networks of the JPEG layout."""
