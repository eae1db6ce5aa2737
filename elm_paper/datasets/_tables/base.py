"""What every stage of reading shares: the error, the limits, the options and the wording."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000
MIN_ROWS = 10

# A cell is text, or a fraction that a workbook stores as a number.
Row = tuple[int, tuple[Any, ...]]  # the row's number in the file, and its cells
Names = str | int | Iterable[str | int]


class TableError(ValueError):
    """A file cannot be used. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


@dataclass
class Reading:
    """One reading of one file: the user's options, and the notes made along the way."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: int | str | None = None
    sheet: int | str | None = None
    variables: Names = ()
    date_order: str | None = None
    missing: Names = ()
    # For new rows: the columns of the training file, and whether that file named them.
    expected: Sequence[str] = ()
    by_name: bool = True
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"Set {option('decimal')} to '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise TableError(
                f"Set {option('date_order')} to dmy, mdy or ymd, not {self.date_order!r}."
            )


@dataclass
class Grid:
    """A file's cells, cut into columns but not yet given types."""

    cells: np.ndarray  # (rows, columns), of objects or of floats
    rows: np.ndarray  # each row's number in the file
    names: list[str]  # "" where the file gives none
    named: bool = True
    separator: str | None = None
    categories: Sequence[int] = ()  # columns that the file declares to be text
    sparse: bool = False  # a column that never appears is all zeros

    def is_empty(self, column: int) -> bool:
        return not any(str(cell).strip() for cell in self.cells[:, column])


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise TableError(
            f"The table is past the limit of {MAX_CELLS:,} cells (rows times columns, zeros "
            "included). Save fewer rows or columns."
        )


def as_list(values: Names) -> list[str]:
    return [str(values)] if isinstance(values, str | int) else [str(value) for value in values]


def fold(text: str) -> str:
    """The text without its differences of case, spacing and character width."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def option(name: str) -> str:
    """An option's name as Python and the command line spell it."""
    return f"{name} (--{name.replace('_', '-')})"


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listing(items: Iterable[object], limit: int = 8, quoted: bool = True) -> str:
    texts = [quote(item) if quoted else str(item) for item in items]
    rest = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def name_rows(rows: Sequence[int] | np.ndarray) -> str:
    return ("row " if len(rows) == 1 else "rows ") + listing(rows, quoted=False)
