"""The relay as a server, and its client."""
