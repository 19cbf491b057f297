"""What owner and receiver share: how a file describes its original, and keeps the bytes that are no picture's."""
