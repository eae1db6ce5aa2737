"""Paper B's ensemble of diverse regularised ELMs, as we reconstruct it."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from ..equations import DISTRIBUTIONS
from ..equations._blas import Matrix
from ..equations._design import Design
from ..equations._hidden import check_choice
from ..equations._solvers import SOLVERS, Ensemble
from ._base import Classifier, Model, Regressor
from ._diversity_search import (
    AUTOMATIC_KAPPAS,
    METHODS,
    calibration_errors,
    holdout_is_thin,
    left_out_errors,
)
from ._elm import ELMClassifier, ELMRegressor
from ._layer import Layer, Recipe, entries_needed
from ._memory import refuse_if_too_large
from ._options import (
    COUNT,
    POSITIVE,
    SHARE,
    Choice,
    Seed,
    candidates,
    check_number,
    member_seeds,
)
from ._recipe_search import choose_recipe
from ._search import Search
from ._settings import Settings
from ._training import Training

_CACHED_ENTRIES = 1.6e8  # the members' H are kept between passes up to this size together
# On few columns, weights of ±1 give only a handful of different nodes.
_CONTINUOUS = ("normal", "uniform", "laplace", "logistic")


class _Found(NamedTuple):
    training: Training
    settings: Settings
    recipe: Recipe
    draws: list[tuple[int, str]]  # each member's seed and distribution
    layers: list[Layer]
    ensemble: Ensemble
    searches: list[Search | None]


class _DRELM(Model):
    def __init__(
        self,
        n_estimators: int = 5,
        *,
        diversity: Choice = "auto",
        diversity_search: str = "auto",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int = 1000,
        n_hidden: Choice = "auto",
        alpha: Choice = "auto",
        scale: Choice = "auto",
        activation: str = "auto",
        distribution: str | Sequence[str] = _CONTINUOUS,
        column_weights: Any = "auto",
        standardize: bool = True,
        fit_intercept: bool = True,
        merge_duplicates: bool = True,
        prune: bool = True,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self._keep_parameters(locals())

    def _fit(self, training: Training) -> None:
        found = self._search(training)
        ensemble = found.ensemble
        with found.settings.threads(found.training):
            Bs, self.n_iter_ = ensemble.solve(self.diversity_, self.solver, self.tol, self.max_iter)
        self._say(f"solved at diversity {self.diversity_:g} in {self.n_iter_} iterations")
        parts = found.draws, found.layers, ensemble.members, ensemble.alphas, Bs, found.searches
        self.estimators_ = [self._member(found.recipe, *own) for own in zip(*parts, strict=True)]

    def _search(self, training: Training) -> _Found:
        """Everything before the joint solve: the layers, each member's width and ridge, and κ."""
        kappas, distributions = self._checked_options()
        training = training.merged() if self.merge_duplicates else training
        settings = Settings.of(self, training)
        keep = float(len(training)) * settings.widest * self.n_estimators <= _CACHED_ENTRIES
        self._check_memory(training, settings, kappas, keep)
        draws = list(zip(member_seeds(settings.seed, self.n_estimators), cycle(distributions)))
        with settings.threads(training):
            recipe, chosen = choose_recipe(training, settings, distributions[0])
            self.scale_, self.activation_ = float(recipe.scale), recipe.activation
            self.column_weights_ = np.full(self.n_features_in_, recipe.column_weights)
            self._say(f"layers: {recipe.activation}, scale {recipe.scale:.3g}")
            layers = [recipe.draw(chosen.widest, *draw) for draw in draws]
            ensemble, searches = self._members(training, chosen, layers, keep)
            self._choose_diversity(training, ensemble, kappas, chosen.seed)
        return _Found(training, settings, recipe, draws, layers, ensemble, searches)

    def _checked_options(self) -> tuple[Matrix, list[str]]:
        check_number("n_estimators", self.n_estimators, COUNT)
        check_number("max_iter", self.max_iter, COUNT)
        check_number("tol", self.tol, POSITIVE)
        check_choice("solver", self.solver, SOLVERS)
        check_choice("diversity_search", self.diversity_search, METHODS)
        names: Any = self.distribution
        distributions = list(names) if np.ndim(names) == 1 and len(names) else [names]
        for name in distributions:
            check_choice("distribution", name, DISTRIBUTIONS)
        kappas = candidates("diversity", self.diversity, SHARE)
        if kappas is None:
            kappas = AUTOMATIC_KAPPAS if self.n_estimators > 1 else np.zeros(1)
        return kappas, [str(name) for name in distributions]

    def _check_memory(
        self, training: Training, settings: Settings, kappas: Matrix, keep: bool
    ) -> None:
        n, M, L = len(training), self.n_estimators, float(settings.widest)
        entries = entries_needed(training, settings.widest) * min(M, effective_n_jobs(self.n_jobs))
        entries += M * L * (2 * min(L, 4 * n) + training.X.shape[1] + n * (keep or n <= L))
        iterates = self.solver in ("cg", "alternating") and len(kappas) == 1
        if kappas.any() and M > 1 and not iterates:
            entries += 2 * M * L * min(n, M * L) + M * L * L * (kappas[-1] == 1)
        if self.diversity_search == "loo" and len(kappas) > 1:
            entries += 2 * n * M * max(L, min(n, L * M) * (n < M * L))
        refuse_if_too_large(entries, f"{M:,} members of {settings.widest:,} nodes on {n:,} rows")

    def _members(
        self, training: Training, settings: Settings, layers: list[Layer], keep: bool
    ) -> tuple[Ensemble, list[Search | None]]:
        """Algorithm 2 for each layer. joblib holds each worker's BLAS to its share of the cores."""
        jobs = (delayed(_prepared)(layer, training, settings, keep) for layer in layers)
        designs: list[Design] = []
        searches, alphas = [], []
        for design, found in Parallel(self.n_jobs)(jobs):
            design.source = layers[len(designs)].source(training.X)
            designs.append(design)
            searches.append(found)
            alphas.append(found.alpha if found else settings.only_ridge)
            self._say(f"member {len(designs)}: {design.width} nodes, ridge {alphas[-1]:.3g}")
        return Ensemble(designs, np.array(alphas)), searches

    def _choose_diversity(
        self, training: Training, ensemble: Ensemble, kappas: Matrix, seed: int
    ) -> None:
        best = 0
        if len(kappas) > 1:
            left_out = left_out_errors(ensemble, kappas, self.diversity_search, seed)
            squares = np.mean(left_out.residuals**2, axis=2)
            errors = np.average(squares, axis=1, weights=training.row_weights[left_out.rows])
            self.search_results_ = pd.DataFrame(
                {"diversity": kappas, "error": errors, "method": left_out.method}
            )
            best = int(np.argmin(errors))
        self.diversity_ = float(kappas[best])
        if not isinstance(self, Classifier):
            return
        if len(kappas) == 1 or (left_out.method == "holdout" and holdout_is_thin(training)):
            self._calibrate(*calibration_errors(training, ensemble, self.diversity_, seed))
        else:
            self._calibrate(training.take(left_out.rows), left_out.residuals[best])

    def _member(
        self,
        recipe: Recipe,
        draw: tuple[int, str],
        layer: Layer,
        design: Design,
        alpha: float,
        B: Matrix,
        found: Search | None,
    ) -> Any:
        """An ELM that holds its part of the joint solution. Refitting it gives the lone member."""
        member = (ELMClassifier if isinstance(self, Classifier) else ELMRegressor)()
        own = self.get_params()
        member.set_params(**{name: own[name] for name in member.get_params()})
        member.set_params(n_hidden=int(design.width), alpha=float(alpha), scale=self.scale_)
        member.set_params(activation=self.activation_, column_weights=self.column_weights_)
        member.set_params(random_state=draw[0], distribution=draw[1])
        self._share_targets_with(member)
        member._hold(recipe, layer, design, alpha, B)
        if found:
            member._record(found._replace(results=found.results.assign(scale=self.scale_)))
        return member

    def _say(self, message: str) -> None:
        if self.verbose:
            print(f"[{type(self).__name__}] {message}", flush=True)

    def _scores(self, X: Matrix) -> Matrix:
        return np.mean([member._scores(X) for member in self.estimators_], axis=0)


def _prepared(
    layer: Layer, training: Training, settings: Settings, keep: bool
) -> tuple[Design, Search | None]:
    found = None
    with settings.threads(training):
        if settings.fixes_width_and_ridge:
            design = layer.design(training, settings.intercept, keep)
            design.is_tiny(settings.only_ridge)  # builds the Gram matrix here, in the worker
        else:
            design, found = settings.search(layer, training, keep)
    del design.source  # it holds X, which a worker need not send back
    return design, found


class DRELMRegressor(Regressor, _DRELM):
    """ELMs that are fitted together, with a reward for differing, and then averaged (B8).

    Parameters
    ----------
    n_estimators : int
        The number of members, M.
    diversity : a number in [0, 1], a sequence to choose from, or "auto"
        κ = Mγ. 0 is plain averaging; 1 is one ELM on all the nodes.
    diversity_search : "loo", "holdout" or "auto"
        Choose κ by exact leave-one-out (E4), or on a held-out fifth; "auto" goes by cost.
    solver : "direct", "cg", "alternating" (paper B's Algorithm 1) or "auto"
    tol, max_iter : where "cg" and "alternating" stop; running out gives a ConvergenceWarning
    distribution : a name, or several that the members take in turn
    n_jobs : the number of processes that prepare members
    verbose : bool

    The other parameters are `ELMRegressor`'s. Each member chooses its own width and ridge. They
    share one scale, activation and set of column weights, chosen on at most 4,000 rows.

    Attributes
    ----------
    estimators_ : fitted ELMs that hold the joint solution; the ensemble's score is their mean
    diversity_, scale_, activation_, column_weights_ : the settings in use
    n_iter_ : iterations of the solver; 1 for a direct solve
    search_results_ : after a search, each κ's left-out mean squared error
    """


class DRELMClassifier(Classifier, _DRELM):
    """`DRELMRegressor` on classes coded ±1, with calibrated probabilities.

    It has the same parameters and attributes, and also `class_weight` (None, "balanced" or a
    dict), `classes_` and `temperature_`.
    """

    def __init__(
        self,
        n_estimators: int = 5,
        *,
        diversity: Choice = "auto",
        diversity_search: str = "auto",
        solver: str = "auto",
        tol: float = 1e-6,
        max_iter: int = 1000,
        n_hidden: Choice = "auto",
        alpha: Choice = "auto",
        scale: Choice = "auto",
        activation: str = "auto",
        distribution: str | Sequence[str] = _CONTINUOUS,
        column_weights: Any = "auto",
        standardize: bool = True,
        fit_intercept: bool = True,
        merge_duplicates: bool = True,
        prune: bool = True,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = None,
    ) -> None:
        self._keep_parameters(locals())
