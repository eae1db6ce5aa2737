"""The runs behind notebook 17: DRELM under each other reading of paper B."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

from .._tuning import (
    DRELMSteps,
    Ensemble,
    Member,
    Training,
    best_member,
    class_targets,
    member_seeds,
)
from ..datasets import source_of
from ..models import DRELMClassifier, scale_gamma
from ._benchmark import BENCHMARK, REPEATS, run_of
from ._grid_search import Axis
from ._methods import METHODS, OWN_RANGES
from ._other_drelms import HabitRecipe, Reading, Readings
from ._preset import SMALL_SETS, paper_preset
from ._protocol import Split, split
from ._refit import Experiment, Refit
from ._rivals import drm_machine
from ._store import Run
from ._task import Stopwatch, Task, one_thread
from ._wide_elm import WideProblem

_REVISION = 1
_REPEATS = dict.fromkeys(SMALL_SETS, REPEATS) | {"letter": 1, "optdigits": 1}
_TO_ONE = (0.99, 1.0)
_DRM_APART = 2  # μ/μ_c. Below 1 its members are one SVM.
_READINGS = {
    "preset": Reading(),
    "own_ranges": Reading("ranges"),
    "shared_ridge": Reading(shared_ridge=True),
    "kappa_to_one": Reading(more_kappas=_TO_ONE),
    "matlab_layer": Reading("habit"),
    "one_sweep": Reading(solver="one sweep"),
    "five_sweeps": Reading(solver="five sweeps"),
    "squared_penalty": Reading(solver="squared penalty"),
    "vote": Reading(vote=True),
    "chosen_on_test": Reading(chosen_on_test=True),
    "prose": Reading("ranges", shared_ridge=True, more_kappas=_TO_ONE),
    "one_distribution": Reading("normal ranges"),
}
_LAYERS = {"ranges": OWN_RANGES, "normal ranges": OWN_RANGES | {"distribution": "normal"}}


def readings_results(refit: Refit | None = None) -> pd.DataFrame:
    """The runs of notebook 17, whose `method` names a reading of paper B: stored, or refitted.

    `accuracy` is DRELM's on the test rows, at the chosen `kappa` and median `ridge`. `average` is
    that of the same members with no penalty; `wide` and `wide_zero` are those of one ELM on all
    their `nodes`, with a tuned ridge and with almost none. `ambiguity` and `average_ambiguity` are
    the variance between the members' test scores, with the penalty and without. The `seconds` are
    those to fit the members alone, and the wide ELM. `drm_apart` has only DRM's `accuracy`.
    """
    return READINGS.results(refit)


def _runs() -> list[Run]:
    runs, benchmark = [], BENCHMARK.published
    for name, count in _REPEATS.items():
        for repeat in range(count):
            shared = {"preset": paper_preset(name, repeat), "layers": _LAYERS}
            shared["wide"] = METHODS["relm"].settings(name, repeat)
            settings: dict[str, Any] = {m: shared | {"reading": r} for m, r in _READINGS.items()}
            if row := benchmark.row(drm := run_of(name, "drm", repeat)):
                chosen = json.loads(row["chosen"]) | {"diversity": _DRM_APART}
                settings["drm_apart"] = {"drm": drm.key, "chosen": chosen}
            checksum = source_of(name).sha256
            runs += [Run(name, m, repeat, checksum, s, _REVISION) for m, s in settings.items()]
    return runs


def _batch(run: Run) -> tuple:
    """Readings with the same layers share their members and most of their sums."""
    return run.dataset, run.repeat, run.method in _READINGS and _READINGS[run.method].layer


def _work(runs: Sequence[Run]) -> list[dict[str, Any]]:
    data = split(runs[0].dataset, runs[0].repeat)
    with one_thread():
        rows = _drelm_rows(runs, data) if runs[0].method in _READINGS else [_drm_row(runs[0], data)]
    return [{key: float(f"{value:.8g}") for key, value in row.items()} for row in rows]


def _drm_row(run: Run, data: Split) -> dict[str, float]:
    options, chosen = METHODS["drm"].settings(run.dataset, run.repeat), run.settings["chosen"]
    gamma = chosen["gamma"] * scale_gamma(data.X_train)
    own = chosen["C"], chosen["diversity"], options["landmarks"]
    model = drm_machine(options, gamma, run.repeat, *own).fit(data.X_train, data.y_train)
    return {"accuracy": model.score(data.X_test, data.y_test)}


def _drelm_rows(runs: Sequence[Run], data: Split) -> list[dict[str, float]]:
    preset, seed, layer = runs[0].settings["preset"], runs[0].repeat, _batch(runs[0])[2]
    if layer == "habit":
        scaler = MinMaxScaler((-1, 1)).fit(data.X_train)
        data = Split(scaler.transform(data.X_train), scaler.transform(data.X_test), *data[2:])
    training, classes = Training.of(data.X_train, data.y_train), np.unique(data.y_train)
    test = Training(data.X_test, class_targets(np.searchsorted(classes, data.y_test), len(classes)))
    members = _members(
        DRELMSteps(DRELMClassifier(**preset | _LAYERS.get(layer, {})), training), layer
    )
    shared = _wide_row(members, data, seed, runs[0].settings["wide"])

    readings, rows = Readings(members, training, test, seed), []
    for run in runs:
        reading, tested = _READINGS[run.method], readings.tested
        kappas = [*preset["diversity"], *reading.more_kappas]
        ridges, kappa = readings.choose(reading, preset["alpha"], kappas)
        # The plain average is searched as DRELM is, but never on the test rows.
        alone = readings.choose(reading._replace(chosen_on_test=False), preset["alpha"], [0.0])
        row = {
            "accuracy": tested.right(reading, ridges, kappa).mean(),
            "average": tested.right(reading, *alone).mean(),
            "kappa": kappa,
            "ridge": np.median(ridges),
            "ambiguity": tested.scores(reading.solver, ridges, kappa).var(axis=0).mean(),
            "average_ambiguity": tested.scores(reading.solver, *alone).var(axis=0).mean(),
        }
        rows.append(row | shared)
    return rows


def _members(steps: DRELMSteps, layer: str) -> list[Member]:
    if layer != "habit":
        return [member.afresh() for member in steps.choose_members().members]
    d, options = steps.training.X.shape[1], steps.options
    recipe = HabitRecipe(np.zeros(d), np.ones(d))
    seeds = member_seeds(options.seed, steps.model.n_estimators)
    return [
        best_member(recipe, s, "uniform", steps.training, options, True).afresh() for s in seeds
    ]


def _wide_row(members: list[Member], data: Split, seed: int, options: Any) -> dict[str, float]:
    """What depends on the nodes alone: the wide ELM, and the time of the members' lone fits."""
    watch = Stopwatch()
    Ensemble(members, Training.of(data.X_train, data.y_train), keep=False).fit(0.0)
    row = {"nodes": sum(member.width for member in members), "average_seconds": watch.lap()}
    problem = WideProblem(Task(data.X_train, data.y_train, seed, {}), members)
    tuned, _ = problem.best_ridge(Axis(*options["ridges"]))
    for name, ridge in {"wide": tuned, "wide_zero": options["near_zero"]}.items():
        watch.lap()
        B = problem.solve(ridge)
        row.setdefault("wide_seconds", problem.seconds + watch.lap())
        row[name] = np.mean(problem.predict(B, data.X_test) == data.y_test)
    return row


READINGS = Experiment("readings", "17_readings", _runs, _work, _batch)
