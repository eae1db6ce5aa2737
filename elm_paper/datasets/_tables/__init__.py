"""Read a user's table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

__all__ = ["Table", "TableError", "read_new_rows", "read_table"]


class TableError(ValueError):
    """A file cannot be used. The message is one line that names the cause."""


@dataclass(frozen=True, eq=False)
class Table:
    """A file's features and target, with what was assumed in reading them."""

    X: pd.DataFrame
    y: pd.Series
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]
    columns: pd.DataFrame


def _read(path: str | Path, encoding: str | None) -> pd.DataFrame:
    try:
        return pd.read_csv(path, encoding=encoding)
    except (OSError, ValueError) as error:
        raise TableError(" ".join(str(error).split())) from error


def read_table(
    path: str | Path, target: str | None = None, *, drop: Any = (), encoding: str | None = None
) -> Table:
    """Read a comma-separated file with a header."""
    frame = _read(path, encoding).drop(columns=list(drop))
    assumptions = () if target else ("No target was given, so it is the last column.",)
    target = target or frame.columns[-1]
    columns = pd.DataFrame(
        {
            "type": frame.dtypes.astype(str),
            "missing": frame.isna().sum(),
            "distinct": frame.nunique(),
        }
    ).reset_index(names="name")
    return Table(frame.drop(columns=target), frame[target], assumptions, (), columns)


def read_new_rows(path: str | Path, like: Table, encoding: str | None = None) -> pd.DataFrame:
    """Read rows to predict, with the columns of `like`."""
    return _read(path, encoding)[list(like.X)]
