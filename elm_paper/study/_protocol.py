"""How the experiments split and scale their data."""

from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from .. import datasets
from .. import equations as eq

TEST_SHARE = 1 / 3


class Split(NamedTuple):
    X_train: np.ndarray
    X_test: np.ndarray
    y_train: np.ndarray
    y_test: np.ndarray

    def new_member(self, width: int, alpha: float, rng: np.random.Generator) -> np.ndarray:
        """The test scores of a freshly drawn ELM, fitted to the training rows."""
        layer = eq.draw_layer(self.X_train.shape[1], width, int(rng.integers(2**32)))
        H, Y = eq.hidden_output(self.X_train, *layer), eq.one_against_rest(self.y_train)
        return eq.hidden_output(self.X_test, *layer) @ eq.ridge(H, Y, alpha)


def split(dataset: str, seed: int) -> Split:
    """A stratified ⅔ / ⅓ split of one of paper B's data sets, scaled by its training rows.

    Columns are standardised, except PCMAC's word counts, which become sparse, sublinear tf-idf
    rows of norm √d, so that a layer's `scale` means the same on every set.
    """
    data = datasets.load(dataset)
    X_train, X_test, y_train, y_test = train_test_split(
        data.X, data.y, test_size=TEST_SHARE, stratify=data.y, random_state=seed
    )
    if dataset == "pcmac":
        scaler, gain = TfidfTransformer(sublinear_tf=True), np.sqrt(X_train.shape[1])
    else:
        scaler, gain = StandardScaler(), 1.0
    scaler.fit(X_train)
    return Split(gain * scaler.transform(X_train), gain * scaler.transform(X_test), y_train, y_test)
