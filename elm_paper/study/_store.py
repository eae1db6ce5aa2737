"""Stored runs of slow experiments: one CSV row a run, reused only while its key holds."""

import hashlib
import json
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

FORMAT = 1
_NAMES = ["dataset", "method", "repeat"]

Results = Mapping[str, Any]


@dataclass(frozen=True)
class Run:
    """One method on one split. Raise `revision` when a change of code changes the results."""

    dataset: str
    method: str
    repeat: int
    checksum: str
    settings: Mapping[str, Any]
    revision: int

    @property
    def name(self) -> tuple[str, str, int]:
        return self.dataset, self.method, self.repeat

    @cached_property
    def key(self) -> str:
        parts = [*self.name, self.checksum, dict(self.settings), self.revision]
        text = json.dumps(parts, sort_keys=True, default=_plain)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray | np.generic | range):
        raise TypeError(f"a run's settings must be numbers, text or lists of them; got {value!r}")
    return np.asarray(value).tolist()


class Store:
    """The runs in one CSV file, or only in memory if `path` is None. It has one writer at a time.

    The columns are dataset, method, repeat, the results, key and format.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        rows = _read(path) if path is not None and path.exists() else []
        self._rows = {tuple(row[name] for name in _NAMES): row for row in rows}

    def missing(self, runs: Sequence[Run]) -> list[Run]:
        """The runs that have no row, or a row with another key."""
        return [run for run in runs if self._rows.get(run.name, {}).get("key") != run.key]

    def table(self, runs: Sequence[Run]) -> pd.DataFrame:
        """The results of these runs, in their order."""
        if missing := self.missing(runs):
            raise ValueError(
                f"{len(missing)} of {len(runs)} runs, such as {missing[0].name}, are missing from "
                f"{self.path or 'the store'} or out of date; `--recompute` refits them"
            )
        return pd.DataFrame([self._rows[run.name] for run in runs]).drop(columns=["key", "format"])

    def complete(
        self,
        runs: Sequence[Run],
        work: Callable[[list[Run]], Sequence[Results]],
        jobs: int = 1,
        batch: Callable[[Run], Hashable] = lambda run: run.name,
    ) -> None:
        """Do the missing runs, saving as they finish. `work` gets those of one `batch` together."""
        batches: dict[Hashable, list[Run]] = {}
        for run in self.missing(runs):
            batches.setdefault(batch(run), []).append(run)
        tasks = (delayed(_rows_of)(work, together) for together in batches.values())
        for rows in Parallel(jobs, return_as="generator_unordered", batch_size=1)(tasks):
            self._rows.update(rows)
            self._save()

    def _save(self) -> None:
        if self.path is None:
            return
        table = pd.DataFrame([self._rows[name] for name in sorted(self._rows)])
        table = table[[*table.columns.drop(["key", "format"]), "key", "format"]]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # Written aside and renamed, so that a killed run leaves no half row.
        aside = self.path.with_name(f".{self.path.name}.part")
        with aside.open("w", encoding="utf-8", newline="") as file:
            table.to_csv(file, index=False, lineterminator="\n")
            file.flush()
            os.fsync(file.fileno())
        aside.replace(self.path)


def _rows_of(work: Callable[[list[Run]], Sequence[Results]], runs: list[Run]) -> dict[tuple, Any]:
    return {
        run.name: dict(zip(_NAMES, run.name, strict=True), **results, key=run.key, format=FORMAT)
        for run, results in zip(runs, work(runs), strict=True)
    }


def _read(path: Path) -> list[dict[Any, Any]]:
    text = dict.fromkeys(["dataset", "method", "key"], str)
    read = partial(pd.read_csv, path, keep_default_na=False, na_values=[""])
    try:
        table = read(dtype=text)
        fractions = table.select_dtypes(float).columns  # Python's parser keeps their last digit
        table[fractions] = read(dtype=object)[fractions].astype(float)
        table = table[[*_NAMES, *table.columns.drop([*_NAMES, "key", "format"]), "key", "format"]]
    except (ValueError, KeyError) as error:
        raise ValueError(f"{path} is not a table of stored runs: {error}") from None
    table = table.dropna(subset="format")  # the last column, so such a row was cut short
    if (table["format"] != FORMAT).any():
        raise ValueError(f"{path} is not in format {FORMAT}; upgrade elm-paper to read it")
    return table.astype({"repeat": int, "format": int}).to_dict("records")
