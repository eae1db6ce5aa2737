"""The experiments: their protocol, settings and statistics."""

from ._protocol import Split, split
from ._statistics import Interval, interval

__all__ = ["Interval", "Split", "interval", "split"]
