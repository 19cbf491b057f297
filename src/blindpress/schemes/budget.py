"""Choosing an offer for each page, so that a whole file fits a size."""

from collections.abc import Sequence


def best_that_fit(sizes: Sequence[Sequence[int]], budget: int) -> list[int] | None:
    """Start each page at its smallest offer, and raise the pages in turn while the total fits.

    Parameters
    ----------
    sizes
        For each page, the size of each offer, from the worst to the best. A better one may be smaller.

    Returns
    -------
    list of int or None
        The offer that each page takes. None if a page has no offer, or even the smallest do not fit.

    Examples
    --------
    >>> best_that_fit([[1, 4, 9], [2, 5, 8]], budget=12)
    [1, 2]
    """
    if not all(sizes):
        return None
    choices = [page.index(min(page)) for page in sizes]
    spare = budget - sum(map(min, sizes))
    if spare < 0:
        return None
    raised = True
    while raised:
        raised = False
        for index, page in enumerate(sizes):
            held = page[choices[index]]
            for better in range(choices[index] + 1, len(page)):
                if page[better] - held <= spare:
                    choices[index], spare, raised = better, spare - (page[better] - held), True
                    break
    return choices
