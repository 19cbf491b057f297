"""Channel codes used as source codes: bits and log-likelihood ratios in, bits out."""
