"""The keyless relay: `process` runs `app`, whose routes and link sessions work on an `archive`."""
