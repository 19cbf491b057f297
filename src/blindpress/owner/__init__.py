"""The owner, who has the file and the receivers' public keys."""
