"""Demonstrations, audits, benchmarks and reproductions of the papers."""
