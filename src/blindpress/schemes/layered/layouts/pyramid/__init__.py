"""The layout of exact pixels, from coarse to fine. See docs/spec/layered.md and docs/spec/models.md."""
