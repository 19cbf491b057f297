"""What a relay without the key can make of each scheme."""
