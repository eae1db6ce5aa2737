"""The tutorial's test that two ways of computing an array give the same."""

import numpy as np
from numpy.linalg import norm
from numpy.typing import ArrayLike


def agree(ours: ArrayLike, literal: ArrayLike, tolerance: float = 1e-6) -> bool:
    """Whether the arrays have one shape, and a difference that is tiny beside their size."""
    ours, literal = np.asarray(ours), np.asarray(literal)
    return ours.shape == literal.shape and bool(norm(ours - literal) <= tolerance * norm(literal))
