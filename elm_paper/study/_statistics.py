"""Intervals for scores from repeated random splits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ._protocol import TEST_SHARE


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def clear(self) -> bool:
        """Whether the interval excludes zero."""
        return bool(self.low > 0 or self.high < 0)


def interval(values: Sequence[float] | np.ndarray, test_share: float = TEST_SHARE) -> Interval:
    """The mean of one value a split, such as a paired difference, with its 95% interval.

    Splits share rows, so the variance of the mean is s²(1/k + n_test/n_train): Nadeau and
    Bengio's corrected resampled t. `test_share=0` gives the plain t interval, for independent
    values. One value has no interval: its ends are NaN.
    """
    values = np.asarray(values, dtype=float)
    if values.ndim != 1 or not values.size or not 0 <= test_share < 1:
        raise ValueError("an interval needs a list of values, and a test_share in [0, 1)")
    mean, count = float(values.mean()), len(values)
    if count == 1:
        return Interval(mean, np.nan, np.nan)
    variance = values.var(ddof=1) * (1 / count + test_share / (1 - test_share))
    half = float(stats.t.ppf(0.975, count - 1) * np.sqrt(variance))
    return Interval(mean, mean - half, mean + half)
