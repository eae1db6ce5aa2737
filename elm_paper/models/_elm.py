"""One extreme learning machine."""

from typing import Any

import numpy as np
import pandas as pd

from ..equations import DISTRIBUTIONS
from ..equations._blas import Matrix, matmul
from ..equations._design import Design
from ..equations._hidden import check_choice
from ..equations._leave_one_out import NestedFits, factored_residuals, left_out_residuals
from ..equations._ridge import solve_ridge
from ._base import CALIBRATION_ROWS, Classifier, Model, Regressor
from ._layer import Layer, Recipe, entries_needed
from ._memory import refuse_if_too_large
from ._options import Choice, Seed
from ._recipe_search import choose_recipe
from ._search import Search
from ._settings import Settings
from ._training import Training

_CACHED_ENTRIES = 5e7  # a search keeps an H up to this size between its passes


class _ELM(Model):
    def __init__(
        self,
        n_hidden: Choice = "auto",
        *,
        alpha: Choice = "auto",
        scale: Choice = "auto",
        activation: str = "sigmoid",
        distribution: str = "normal",
        column_weights: Any = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        merge_duplicates: bool = True,
        prune: bool = True,
        random_state: Seed = None,
    ) -> None:
        self._keep_parameters(locals())

    def _fit(self, training: Training) -> None:
        check_choice("distribution", self.distribution, DISTRIBUTIONS)
        training = training.merged() if self.merge_duplicates else training
        settings = Settings.of(self, training)
        n, widest = len(training), settings.widest
        refuse_if_too_large(entries_needed(training, widest), f"{widest:,} nodes on {n:,} rows")
        with settings.threads(training):
            if settings.scales is None:
                recipe, settings = choose_recipe(training, settings, self.distribution)
                recipes = [recipe]
            else:
                recipes = settings.recipes(training)
            if settings.fixes_width_and_ridge and len(recipes) == 1 and settings.scales is not None:
                recipe, alpha = recipes[0], settings.only_ridge
                layer = recipe.draw(widest, settings.seed, self.distribution)
                design = layer.design(training, settings.intercept, keep=False)
            else:
                recipe, layer, design, alpha = self._search(training, settings, recipes)
            self._hold(recipe, layer, design, alpha, self._solve(training, design, alpha, settings))

    def _search(
        self, training: Training, settings: Settings, recipes: list[Recipe]
    ) -> tuple[Recipe, Layer, Design, float]:
        keep = len(training) * settings.widest <= _CACHED_ENTRIES
        tables, best = [], None
        for recipe in recipes:
            layer = recipe.draw(settings.widest, settings.seed, self.distribution)
            design, found = settings.search(layer, training, keep)
            tables.append(found.results.assign(scale=recipe.scale))
            if best is None or found.press < best[0].press:
                best = found, recipe, layer, design
            design.release()
        assert best is not None
        found, recipe, layer, design = best
        self._record(found._replace(results=pd.concat(tables, ignore_index=True)))
        return recipe, layer, design, found.alpha

    def _record(self, found: Search) -> None:
        self.press_ = found.press
        self.search_results_ = found.results[["scale", "n_hidden", "alpha", "press", "exact"]]

    def _solve(
        self, training: Training, design: Design, alpha: float, settings: Settings
    ) -> Matrix:
        if not isinstance(self, Classifier):
            return solve_ridge(design, alpha)
        rows, sample = training.sample(CALIBRATION_ROWS, settings.seed)
        if design.width > design.n or design.needs_svd(alpha):
            B, residuals = solve_ridge(design, alpha), left_out_residuals(design, alpha, rows)
        else:  # one factor serves both
            fits = NestedFits(design, np.array([design.width]), alpha)
            B, residuals = fits.coefficients(), factored_residuals(fits, rows)
        self._calibrate(sample, residuals / design.root_weights[rows])
        return B

    def _hold(self, recipe: Recipe, layer: Layer, design: Design, alpha: float, B: Matrix) -> None:
        """Become the model with this layer and these output weights."""
        if not np.isfinite(B).all():
            raise ValueError("the fit overflowed: rescale X or y, or set standardize=True")
        layer = layer.narrowed(design.width)
        # Plain arrays, so that a saved model depends on no private class.
        self.input_weights_, self._centre, self._centred_biases = layer.W, layer.centre, layer.b
        self.biases_ = layer.folded_biases
        self.n_hidden_, self.alpha_ = int(design.width), float(alpha)
        self.scale_, self.activation_ = float(recipe.scale), recipe.activation
        self.column_weights_ = np.full(len(layer.W), recipe.column_weights)
        self.coef_, self.intercept_ = B.T.copy(), design.intercept_of(B)
        if getattr(self, "_flat", False):
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]

    def _hidden(self, X: Matrix) -> Matrix:
        return Layer(self._centre, self.input_weights_, self._centred_biases, self.activation_)(X)

    def hidden_output(self, X: Any) -> Matrix:
        """H = g(X `input_weights_` + `biases_`), (n, `n_hidden_`), from raw X (A1)."""
        return self._hidden(self._checked(X))

    def _scores(self, X: Matrix) -> Matrix:
        return matmul(self._hidden(X), np.atleast_2d(self.coef_).T) + self.intercept_


class ELMRegressor(Regressor, _ELM):
    """A random hidden layer and a ridge fit, tuned by exact leave-one-out error (PRESS).

    Parameters
    ----------
    n_hidden, alpha, scale : a number, a sequence to choose from, or "auto"
        The width L, the ridge λ (0 gives the pseudo-inverse), and the input weights' range:
        the standard deviation of XW on standardised columns.
    activation : "sigmoid", "tanh", "relu", "gaussian", "cosine" or "auto"
        "auto" is chosen along with `scale="auto"`, and is otherwise the sigmoid.
    distribution : "normal", "uniform", "laplace", "logistic" or "rademacher"
    column_weights : None, "auto", or a factor for each column
        "auto" is learnt along with `scale="auto"`, and is otherwise None: all equal.
    standardize : bool
        Fold each column's mean and deviation into the layer. Sparse X stays sparse.
    fit_intercept : bool
    merge_duplicates : bool
        Leave identical rows out together, so that a twin does not flatter PRESS.
    prune : bool
        On tall data, estimate PRESS for the ridges that clearly lose, instead of computing it.
    random_state : int, RandomState or None

    Attributes
    ----------
    n_hidden_, alpha_, scale_, activation_, column_weights_ : the settings in use
    input_weights_, biases_ : W and b, for raw X
    coef_, intercept_ : predictions are `hidden_output(X) @ coef_.T + intercept_`
    press_, search_results_ : after a search, the chosen and every candidate's PRESS
    """


class ELMClassifier(Classifier, _ELM):
    """`ELMRegressor` on classes coded ±1, with calibrated probabilities.

    It has the same parameters and attributes, and also `class_weight` (None, "balanced" or a
    dict), `classes_` and `temperature_`. With two classes, `coef_` has one row.
    """

    def __init__(
        self,
        n_hidden: Choice = "auto",
        *,
        alpha: Choice = "auto",
        scale: Choice = "auto",
        activation: str = "sigmoid",
        distribution: str = "normal",
        column_weights: Any = None,
        standardize: bool = True,
        fit_intercept: bool = True,
        merge_duplicates: bool = True,
        prune: bool = True,
        class_weight: Any = None,
        random_state: Seed = None,
    ) -> None:
        self._keep_parameters(locals())
