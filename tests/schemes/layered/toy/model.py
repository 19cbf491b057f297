import numpy as np

from blindpress.schemes.layered.traversal import Model, Predictor


class Histogram(Model, Predictor):
    """Expects the values that the pass has had so far. Its one setting is a count of zeros to begin with."""

    def __init__(self, layout, generation, weights, workers):
        self._prior = generation.settings

    def begin(self, current):
        self._counts = np.ones(1 << current.planes, int)
        self._counts[0] = self._prior
        return self

    def predict(self, part):
        return self._counts.copy()

    def llrs(self, prediction, places):
        def given(plane, known):
            zero, one = prediction.reshape(-1, 2, 1 << plane).sum(0)
            return np.rint(32 * np.log2(zero / one)).astype(np.int16)[known]

        return given

    def learn(self, prediction, values):
        self._counts += np.bincount(values, minlength=len(self._counts))
