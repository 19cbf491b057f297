"""The receiver, who has the key."""
