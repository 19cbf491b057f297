"""Sparse coding of any signals: orthogonal matching pursuit, dictionaries and random unitary transforms.

The method is that of Nakachi and Kiya, "Practical secure OMP computation and its application to image modeling",
2018. Signals and atoms are columns, except in the estimators, which follow scikit-learn.
"""

from blindpress.errors import needing_extra

with needing_extra("sparse coding", "papers"):
    from blindpress.sparse.dictionaries import overcomplete_dct, trained_dictionary
    from blindpress.sparse.learning import KSVD, MOD
    from blindpress.sparse.patches import from_patches, to_patches
    from blindpress.sparse.pursuit import Coder, omp
    from blindpress.sparse.unitary import random_unitary, unitary_bytes

__all__ = [
    "KSVD",
    "MOD",
    "Coder",
    "from_patches",
    "omp",
    "overcomplete_dct",
    "random_unitary",
    "to_patches",
    "trained_dictionary",
    "unitary_bytes",
]
