"""Figure 1: the network of one ELM."""

from itertools import product
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from ._style import COLORS

_RADIUS = 0.3
_GAP = "⋮"
# Each layer's place across the page, its heading, and its nodes from top to bottom.
_LAYERS = {
    "input": (0.0, "$d$ inputs", ["x_1", "x_2", _GAP, "x_d", "1"]),
    "hidden": (3.2, "$L$ hidden nodes", ["h_1", "h_2", "h_3", "h_4", _GAP, "h_L"]),
    "output": (6.4, "$c$ scores", ["f_1", "f_2", _GAP, "f_c"]),
}
_RANDOM: dict[str, Any] = {"color": COLORS["baseline"], "linewidth": 0.6, "linestyle": (0, (4, 2))}
_FITTED: dict[str, Any] = {"color": COLORS["drelm"], "linewidth": 1.0}
_LINKS = [
    ("input", "hidden", _RANDOM, r"$h = g(W^\top x + b)$", "$W$, $b$: random, never trained"),
    ("hidden", "output", _FITTED, r"$f = B^\top h$", "$B$: fitted by least squares"),
]


def elm_network() -> tuple[Figure, pd.DataFrame]:
    """Figure 1, and a row for each link drawn: its two nodes and the weights it belongs to."""
    figure, ax = plt.subplots(figsize=(5.4, 3.9))
    places: dict[str, dict[str, tuple[float, float]]] = {}
    for layer, (x, heading, nodes) in _LAYERS.items():
        ax.text(x, 2.6, heading, ha="center", fontsize=10)
        places[layer] = {}
        for position, node in enumerate(nodes):
            y = 0.8 * ((len(nodes) - 1) / 2 - position)
            if node == _GAP:
                ax.plot([x] * 3, [y - 0.13, y, y + 0.13], "k.", markersize=2.5)
                continue
            places[layer][node] = x, y
            fill = "0.9" if layer == "hidden" else "white"
            ax.add_patch(Circle((x, y), _RADIUS, facecolor=fill, edgecolor="black", zorder=3))
            ax.text(x, y, f"${node}$", ha="center", va="center", fontsize=11)

    links = []
    for left, right, style, formula, note in _LINKS:
        for source, target in product(places[left], places[right]):
            (x0, y0), (x1, y1) = places[left][source], places[right][target]
            ax.plot((x0 + _RADIUS, x1 - _RADIUS), (y0, y1), **style)
            weights = "B" if right == "output" else "b" if source == "1" else "W"
            links.append((source, target, weights))
        middle = (_LAYERS[left][0] + _LAYERS[right][0]) / 2
        ax.text(middle, -2.65, formula, ha="center", fontsize=11)
        ax.text(middle, -3.05, note, ha="center", color=style["color"])

    ax.set(xlim=(-0.7, 7.1), ylim=(-3.2, 2.9), aspect="equal")
    ax.set_axis_off()
    return figure, pd.DataFrame(links, columns=["from", "to", "weights"])
