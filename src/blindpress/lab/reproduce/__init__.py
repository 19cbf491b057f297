"""One module per paper, each with a ``run`` that returns a report."""
