"""Read a slow experiment's stored runs, or refit some or all of them."""

import io
import sys
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from .. import datasets
from .._run import project_dir
from ._store import Results, Row, Run, Store, failed


@dataclass(frozen=True)
class Refit:
    """Which stored runs to fit again from the raw data, and where.

    Rows are saved in `folder` as they finish, so a second call resumes; None keeps them in memory.
    `datasets`, `methods` and the number of `repeats` limit the work; None means all, and a name
    that the experiment lacks raises ValueError. Runs outside the limits come from `folder` if it
    has them, and otherwise from the published store, so ``repeats=0`` only reads.
    `scheduler` is the address of a Dask cluster, which then takes the place of `jobs` processes.
    """

    folder: str | Path | None = None
    jobs: int = 1
    scheduler: str | None = None
    datasets: Sequence[str] | None = None
    methods: Sequence[str] | None = None
    repeats: int | None = None
    verbose: bool = True


def asked_for(refit: Refit, runs: list[Run]) -> set[tuple]:
    """The names of the runs within the limits of `refit`. A limit that fits no run is refused."""
    within = runs
    for kind, limit in {"dataset": refit.datasets, "method": refit.methods}.items():
        known = list(dict.fromkeys(getattr(run, kind) for run in runs))
        if limit is not None:
            names, choices = [limit] if isinstance(limit, str) else list(limit), ", ".join(known)
            for name in names:
                if name not in known:
                    raise ValueError(
                        f"no stored run has the {kind} {name!r}; choose from {choices}"
                    )
            within = [run for run in within if getattr(run, kind) in names]
    if not within:
        raise ValueError(f"no stored run has datasets={refit.datasets}, methods={refit.methods}")
    if refit.repeats is not None and not (
        isinstance(refit.repeats, Integral) and refit.repeats >= 0
    ):
        raise ValueError(f"repeats must be a whole number, 0 or more; got {refit.repeats!r}")
    return {run.name for run in within if refit.repeats is None or run.repeat < refit.repeats}


@dataclass(frozen=True)
class Experiment:
    """Runs, and the `work` that does one `batch` of them.

    A run whose settings name another method as `based_on` is done after it, and `work` gets that
    method's row as a second argument. An `optional` data set is left out until it has all its rows.
    """

    name: str
    notebook: str  # the one whose `--recompute` refits it
    runs: Callable[[], list[Run]]
    work: Callable[..., Sequence[Results]]
    batch: Callable[[Run], Hashable] = lambda run: run.name
    optional: tuple[str, ...] = ()
    alone: bool = False  # wall-clock timings, taken here and one at a time

    @property
    def published(self) -> Store:
        return Store(project_dir("data") / "results" / f"{self.name}.csv")

    def results(
        self, refit: Refit | None = None, copies: Sequence[str] = (), extra: Collection[str] = ()
    ) -> pd.DataFrame:
        """A row a run. Its `attrs` say where the rows came from, for `Report.stored`.

        Of the `copies` of one data set, it keeps the last that is finished. An optional set does
        not wait for the `extra` methods: it goes without the unfinished ones.
        """
        runs, store = self.runs(), self.published
        fresh = Store(None) if refit is None else self.refitted(refit)
        store.merge(row for run in runs if (row := fresh.row(run)))
        absent = {run.name[:2] for run in store.missing(runs) if run.dataset in self.optional}
        unfinished = {dataset for dataset, method in absent if method not in extra}
        finished = [dataset for dataset in copies if dataset not in unfinished]
        left_out = unfinished.union(finished[:-1])
        runs = [run for run in runs if run.dataset not in left_out and run.name[:2] not in absent]
        table = store.table(runs)
        refitted = sum(store.row(run) is fresh.row(run) for run in runs)
        table.attrs = {
            "store": self.name,
            "notebook": self.notebook,
            "runs": {"stored": len(runs) - refitted, "refitted": refitted},
            "data": {run.dataset: run.checksum for run in runs},
        }
        return table

    def refitted(self, refit: Refit, asked: set[tuple] | None = None) -> Store:
        """The store in `refit.folder`, once it holds the runs that are `asked` for by name."""
        runs = {run.name: run for run in self.runs()}
        asked = asked_for(refit, list(runs.values())) if asked is None else asked
        parents = {name: runs[parent] for name in runs if (parent := _parent(runs[name]))}
        needed = asked | {parents[name].name for name in asked & parents.keys()}
        store = Store(None if refit.folder is None else Path(refit.folder) / f"{self.name}.csv")

        def say(message: str) -> None:
            if refit.verbose:
                print(f"{self.name}: {message}", flush=True)

        to_do = _at_hand(store.to_do([runs[name] for name in runs if name in needed]), say)
        if not to_do:
            return store
        say(f"{len(to_do)} runs to fit")
        jobs, scheduler = (1, None) if self.alone else (refit.jobs, refit.scheduler)
        # Only a terminal can redraw a bar. A log gets it as a line a batch; a notebook, not at all.
        terminal = refit.verbose and sys.stderr.isatty()
        log = not terminal and not type(sys.stdout).__module__.startswith("ipykernel")
        screen, width = (sys.stderr, None) if terminal else (io.StringIO(), 0)
        with tqdm(total=len(to_do), unit="run", smoothing=0, file=screen, ncols=width) as bar:

            def saved(rows: list[Row]) -> None:
                bar.set_postfix_str("{dataset}, repeat {repeat}".format(**rows[0]))
                bar.update(len(rows))
                if log:
                    say(str(bar))

            first = [run for run in to_do if run.name not in parents]
            store.complete(first, self.work, jobs, self.batch, saved, scheduler)
            then = [run for run in to_do if run.name in parents]
            work = partial(_after, self.work, {r.name: store.row(parents[r.name]) for r in then})
            store.complete(then, work, jobs, self.batch, saved, scheduler)
        for run in to_do:
            if (row := store.row(run)) and failed(row):
                say("{method} failed on {dataset}, repeat {repeat}: {error}".format(**row))
        return store


def _parent(run: Run) -> tuple[str, str, int] | None:
    method = run.settings.get("based_on")
    return None if method is None else (run.dataset, method, run.repeat)


def _after(work: Callable, parent_rows: Mapping, runs: list[Run]) -> Sequence[Results]:
    return work(runs, parent_rows[runs[0].name])


def _at_hand(runs: list[Run], say: Callable[[str], None]) -> list[Run]:
    needed = {run.dataset for run in runs}
    for name in [name for name in (*datasets.DOWNLOADS, *datasets.UCI_SHAPES) if name in needed]:
        try:
            datasets.load(name)
        except datasets.DataError as error:
            say(f"skipping {name}: {error}")
            runs = [run for run in runs if run.dataset != name]
    return runs
