"""The model that a pull decodes with. No file depends on it, so it need not be the one that the page names."""

from dataclasses import replace

from blindpress.schemes.layered import generations
from blindpress.schemes.layered.layouts.pyramid.layout import DocumentPyramid, DocumentSettings
from blindpress.schemes.layered.settings import Adaptation, AnyGeneration

_PARTS_IN_ONE = 2  # About how many parts of a file a part of a pull stands for.


def for_pull(named: AnyGeneration) -> AnyGeneration:
    """A pull has few parts and waits on the link, so it adapts at once, and to every sample.

    Feedback costs a document most, as its rates are lowest. Template matching wins some of that back, so the default
    effort borrows the model of ``max``, with tables and a search that let many pages be in flight. That
    model gains nothing from so few steps of adaptation.
    """
    if named.layout is DocumentPyramid and named.effort == "default":
        settings = DocumentSettings(blank_neighbours=24, sure_llr=208, table_bits=19, sweeps=2)
        return replace(generations.current("max")[DocumentPyramid], settings=settings, adaptation=Adaptation())
    usual = named.adaptation
    eager = replace(usual, subsampling=1, most_samples=_PARTS_IN_ONE * usual.most_samples, prompt_halves=2)
    return replace(named, adaptation=eager)
