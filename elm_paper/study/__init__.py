"""The experiments: their protocol, settings and statistics."""

from ._preset import paper_preset
from ._protocol import Split, split
from ._selection import selection_results, selection_trial
from ._sensitivity import sensitivity
from ._statistics import Interval, interval

__all__ = [
    "Interval",
    "Split",
    "interval",
    "paper_preset",
    "selection_results",
    "selection_trial",
    "sensitivity",
    "split",
]
