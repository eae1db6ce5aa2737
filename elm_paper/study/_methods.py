"""The benchmark's methods, each with every setting and grid that its results depend on."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ..datasets import SHAPES, UCI_SHAPES
from ..models import (
    CompactEnsembleClassifier,
    DRELMClassifier,
    KernelELMClassifier,
    MixedEnsembleClassifier,
)
from . import _elm_methods as elms
from . import _rivals as rivals
from ._data import Data
from ._grid_search import Axis
from ._preset import paper_preset
from ._task import Fits, Settings, Task
from ._wide_elm import relm


class Method(NamedTuple):
    """Methods with the same `fit` and `settings` are run together.

    Raise `revision` when a change of code changes a method's results.
    """

    label: str
    fit: Callable[[Task, Settings], Fits]
    settings: Callable[[Data, int], dict[str, Any]]  # of a data set and a seed
    based_on: str | None = None
    revision: int = 1


# Parameters that are younger than the stored runs. At these values they change no result or key.
_NEUTRAL = {"scale_spread": 1.0, "direct_links": False}


# Five ranges, each twice the last, about the one that the preset's search picks for all members.
OWN_RANGES = {"scale_spread": 4.0}


def _drelm(parameters: dict[str, Any]) -> dict[str, Any]:
    return {"drelm": {k: v for k, v in parameters.items() if (k, v) not in _NEUTRAL.items()}}


def _paper(dataset: Data, seed: int) -> dict[str, Any]:
    return _drelm(paper_preset(dataset, seed))


def _own_ranges(dataset: Data, seed: int) -> dict[str, Any]:
    return _drelm(paper_preset(dataset, seed) | OWN_RANGES)


def _narrow(width: int) -> Callable[[Data, int], dict[str, Any]]:
    return lambda dataset, seed: _drelm(paper_preset(dataset, seed) | {"n_hidden": (width,)})


# These four follow the library's defaults on purpose: a new default makes their rows stale.
def _defaults(dataset: Data, seed: int) -> dict[str, Any]:
    settings = _drelm(DRELMClassifier(random_state=seed).get_params())
    rows = (SHAPES | UCI_SHAPES)[dataset][0] if isinstance(dataset, str) else len(dataset.y)
    # The search takes short cuts above 1,500 training rows, which no set of 2,000 rows reaches.
    # Only the larger sets' keys say so, so that the smaller ones' runs from a release stay valid.
    return settings | {"short_cuts": True} if rows > 2000 else settings


def _compact(dataset: Data, seed: int) -> dict[str, Any]:
    model = CompactEnsembleClassifier(scoring="accuracy", random_state=seed)
    return {"compact": model.get_params()}


def _mixed(dataset: Data, seed: int) -> dict[str, Any]:
    return {"mixed": MixedEnsembleClassifier(random_state=seed).get_params()}


def _kernel(dataset: Data, seed: int) -> dict[str, Any]:
    return {"kernel": KernelELMClassifier(random_state=seed).get_params()}


def _wide(dataset: Data, seed: int) -> dict[str, Any]:
    return {
        "ridges": Axis(2**-10, 4, 11, 2**-14, 2**20),
        "scales_searched": paper_preset(dataset, seed)["scale"],
        "scale_limits": (2**-4, 2**5),
        "near_zero": 1e-8,
    }


def _fixed(**settings: Any) -> Callable[[Data, int], dict[str, Any]]:
    return lambda dataset, seed: settings


PLAIN_ELM = {
    "activation": "sigmoid",
    "distribution": "normal",
    "column_weights": None,
    "standardize": False,
    "fit_intercept": False,
    "merge_duplicates": False,
}
_BAGGING = _fixed(members=5, member=PLAIN_ELM)
_ADABOOST = _fixed(
    members=5,
    member=PLAIN_ELM,
    rate=Axis(1 / 4, 4, 2, 1 / 64, 1),
    search_rows=2000,
    search_width=300,
)
_SVM = _fixed(
    # The kernel coefficient is a multiple of scikit-learn's "scale".
    grid={"gamma": Axis(2**-4, 4, 4, 2**-10, 2**6), "C": Axis(2**-1, 4, 6, 2**-7, 2**13)},
    search_rows=4000,
)
_DRM = _fixed(
    members=5,
    C_limits=(2**-9, 2**13),
    diversity=(0.9, 2, 5),
    widened=(12.5, 31.25),
    landmarks=1500,
    tol=1e-5,
    max_iter=500,
    search_rows=2000,
    search_landmarks=500,
)
_BP = _fixed(
    grid={"width": Axis(50, 4, 2, 12.5, 800), "rate": Axis(0.004, 4, 2, 0.00025, 0.256)},
    network={"max_epochs": 500, "validation_fraction": 0.1, "patience": 10},
    search_rows=4000,
)
_FOREST = _fixed(
    # The features tried at a split are a multiple of √d.
    grid={"features": Axis(1, 2, 1, 1 / 8, 8), "leaf": Axis(1, 4, 1, 1, 64)},
    trees=300,
    search_trees=100,
    search_rows=3000,
)
_BOOSTING = _fixed(
    grid={"leaves": Axis(16, 4, 1, 4, 256)},
    boosting={"learning_rate": 0.1, "max_iter": 1000, "min_samples_leaf": 20, "max_features": 0.5},
    search_rows=4000,
)

METHODS = {
    "drelm": Method("DRELM", elms.drelm, _paper),
    "relm": Method("RELM", relm, _wide, based_on="drelm"),
    "svm": Method("SVM", rivals.svm, _SVM),
    "drm": Method("DRM", rivals.drm, _DRM, based_on="svm"),
    "bp": Method("BP", rivals.bp, _BP),
    "drelm_ranges": Method("DRELM, a range each", elms.drelm, _own_ranges),
    "relm_zero": Method("RELM, ridge ≈ 0", relm, _wide, based_on="drelm"),
    "member": Method("one member", elms.drelm, _paper),
    "average": Method("average", elms.drelm, _paper),
    "bagging": Method("Bagging-ELM", elms.bagging, _BAGGING, based_on="drelm"),
    "adaboost": Method("AdaBoost-ELM", elms.adaboost, _ADABOOST, based_on="drelm"),
    "compact": Method("compact", elms.compact, _compact),
    "drelm_default": Method("DRELM, defaults", elms.drelm, _defaults),
    "mixed": Method("mixed ensemble", elms.mixed, _mixed),
    "forest": Method("random forest", rivals.forest, _FOREST),
    "boosting": Method("gradient boosting", rivals.boosting, _BOOSTING),
}

# With those that have stored runs on the UCI collection only.
_NARROW = {width: _narrow(width) for width in (20, 100)}
ALL_METHODS = METHODS | {
    "kernel": Method("kernel ELM", elms.kernel, _kernel),
    **{f"drelm_{L}": Method(f"DRELM, {L} nodes", elms.drelm, s) for L, s in _NARROW.items()},
    **{f"average_{L}": Method(f"average, {L} nodes", elms.drelm, s) for L, s in _NARROW.items()},
}
