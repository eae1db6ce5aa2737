"""Show, save and check the notebooks' figures and tables, in one style."""

from ._publish import Report
from ._style import COLORS, PALETTE, WIDE

__all__ = ["COLORS", "PALETTE", "WIDE", "Report"]
