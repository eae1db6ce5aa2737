"""DRELM's test scores at given settings, over repeated splits: the numbers behind Figure 4."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from .. import equations as eq
from ..equations._design import Design
from ..equations._solvers import Ensemble
from ..models import DRELMClassifier
from ._preset import paper_preset
from ._protocol import split


def sensitivity(
    dataset: str,
    points: pd.DataFrame,
    widths: Sequence[int],
    seeds: Iterable[int],
    jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each of `points` on each seed's split, under the paper's preset.

    A point has a `ridge`, a number of `members`, a `kappa`, and a `width`, which is 0 if each
    member is to choose among `widths` by PRESS. Where its `bounds` is true, B10 and E2 are
    computed too, both as values of κ. Errors are means over test rows and classes.
    """
    points = points.reset_index(drop=True)
    runs = (delayed(_one_split)(dataset, points, list(widths), seed) for seed in seeds)
    return pd.concat(Parallel(jobs)(runs), ignore_index=True)


def _one_split(dataset: str, points: pd.DataFrame, widths: list[int], seed: int) -> pd.DataFrame:
    X_train, X_test, y_train, y_test = split(dataset, seed)
    preset: dict[str, Any] = paper_preset(dataset, seed) | {"n_hidden": widths, "diversity": 0.0}

    def fitted(**changes: Any) -> DRELMClassifier:
        return DRELMClassifier(**preset | changes).fit(X_train, y_train)

    first = fitted(n_estimators=1)
    Y_train, Y_test = (eq.one_against_rest(y, first.classes_) for y in (y_train, y_test))
    measured = {}
    # A member's layer and width depend on neither M nor κ, so such points share their members.
    for (width, ridge), group in points.groupby(["width", "ridge"]):
        members = fitted(
            n_estimators=int(group.members.max()),
            n_hidden=int(width) or widths,
            alpha=ridge,
            scale=first.scale_,
        ).estimators_
        H_train, H_test = ([m.hidden_output(X) for m in members] for X in (X_train, X_test))
        designs = [Design.of(H, Y_train) for H in H_train]
        for point in group.itertuples():
            Hs = H_train[: point.members]
            ensemble = Ensemble(designs[: len(Hs)], np.full(len(Hs), ridge))
            Bs, _ = ensemble.solve(point.kappa, "auto", tol=1e-10, max_iter=1000)
            F = eq.scores(H_test[: len(Bs)], Bs)
            terms = eq.ambiguity_decomposition(F, Y_test)._asdict()
            row = {name: values.mean() / Y_test.shape[1] for name, values in terms.items()}
            row["accuracy"] = np.mean(first.classes_[eq.average(F).argmax(axis=1)] == y_test)
            row["mean_width"] = np.mean([H.shape[1] for H in Hs])
            if point.bounds:
                row["b10"] = len(Hs) * min(eq.gamma_bound(H, ridge, len(Hs)) for H in Hs)
                row["e2"] = eq.kappa_bound(Hs, ridge)
            measured[point.Index] = row
    results = pd.DataFrame.from_dict(measured, orient="index")
    return points.join(results).assign(seed=seed, scale=first.scale_)
