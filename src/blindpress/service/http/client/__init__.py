"""The client of a relay, from the socket up: `connection`, `multiplexer`, `link`, `client`, and then `mirror`."""
