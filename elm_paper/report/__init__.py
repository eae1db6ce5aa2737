"""Show, save and check the notebooks' figures and tables, in one style."""

from ._diagrams import drelm_flow_chart, drelm_system
from ._index import equation_index, output_index
from ._network import elm_network
from ._publish import Report
from ._style import COLORS, PALETTE, WIDE

__all__ = [
    "COLORS",
    "PALETTE",
    "WIDE",
    "Report",
    "drelm_flow_chart",
    "drelm_system",
    "elm_network",
    "equation_index",
    "output_index",
]
