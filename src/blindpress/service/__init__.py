"""The keyless server, its keyed client, stores and batches."""
