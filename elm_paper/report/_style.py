"""One look for every figure, in Okabe and Ito's colour-blind-safe colours and two more."""

import matplotlib as mpl
from cycler import cycler

from ..datasets import SHAPES

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")

# A method keeps its colour throughout.
COLORS = {
    "drelm": "#0072B2",
    "member": "#E69F00",
    "average": "#009E73",
    "vote": "#882255",
    "wide": "#CC79A7",
    "compact": "#D55E00",
    "mixed": "#332288",
    "diversity": "#56B4E9",
    "baseline": "#666666",
    "theory": "#000000",
}

# The benchmark's methods: a colour for each family, and a marker for each method within it.
METHOD_STYLES = {
    name: {"color": COLORS[family], "marker": marker}
    for family, methods in {
        "drelm": {"drelm": "o", "drelm_ranges": "H", "drelm_default": "*"},
        "wide": {"relm": "s", "relm_zero": "x"},
        "member": {"member": "v"},
        "average": {"average": "^", "bagging": "<", "adaboost": ">"},
        "compact": {"compact": "p"},
        "mixed": {"mixed": "P", "kernel": "d"},
        "theory": {"svm": "D", "drm": "+"},
        "baseline": {"bp": "X", "forest": "1", "boosting": "h"},
    }.items()
    for name, marker in methods.items()
}

# What figures and tables call each data set. A partial copy of OnlineNews always says that it is.
SET_LABELS = {name: name for name in SHAPES} | {
    "pcmac": "PCMAC",
    "onlinenews-excerpt": "OnlineNews, excerpt",
    "onlinenews-54": "OnlineNews, 54 columns",
    "onlinenews": "OnlineNews",
}

WIDE = 7.2  # inches: a figure across both columns of a page


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=PALETTE),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 9,
            "figure.constrained_layout.use": True,
            "figure.dpi": 110,
            "figure.figsize": (4.4, 3.0),
            "figure.titlesize": 10,
            "font.size": 9,
            "image.cmap": "cividis",
            "legend.fontsize": 8,
            "legend.frameon": False,
            "lines.linewidth": 1.4,
            "lines.markersize": 4,
            "pdf.fonttype": 42,
            "xtick.labelsize": 8,
            "ytick.labelsize": 8,
        }
    )
