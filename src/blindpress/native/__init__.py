"""Running at native speed: compilation, vector registers and threads."""
