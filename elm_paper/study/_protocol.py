"""How the experiments split and scale their data."""

from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from .. import datasets

TEST_SHARE = 1 / 3


class Split(NamedTuple):
    X_train: np.ndarray
    X_test: np.ndarray
    y_train: np.ndarray
    y_test: np.ndarray


def split(dataset: str, seed: int) -> Split:
    """A stratified ⅔ / ⅓ split of one of paper B's data sets, scaled by its training rows.

    Columns are standardised, except PCMAC's word counts, which become sublinear tf-idf.
    """
    data = datasets.load(dataset)
    X_train, X_test, y_train, y_test = train_test_split(
        data.X, data.y, test_size=TEST_SHARE, stratify=data.y, random_state=seed
    )
    scaler = TfidfTransformer(sublinear_tf=True) if dataset == "pcmac" else StandardScaler()
    return Split(scaler.fit_transform(X_train), scaler.transform(X_test), y_train, y_test)
