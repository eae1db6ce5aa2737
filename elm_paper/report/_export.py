"""A table as CSV, Markdown or LaTeX, in which text stays text."""

import re
import unicodedata
from typing import Any

import pandas as pd

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row, [ and * would be read as options of the last row's \\
    "*": "{*}",
    **{
        character: rf"\ensuremath{{{command}}}"
        for character, command in {
            "−": "-",
            "≤": r"\le",
            "≥": r"\ge",
            "≈": r"\approx",
            "→": r"\to",
            "∞": r"\infty",
            "√": r"\surd",
            "Σ": r"\Sigma",
            "Δ": r"\Delta",
            "λ": r"\lambda",
            **{c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδεκμρσ"},
        }.items()
    },
}


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with text for column names, and its index as columns unless it only counts rows."""
    counts_rows = table.index.names == [None] and pd.api.types.is_integer_dtype(table.index)
    table = table.reset_index(drop=counts_rows, allow_duplicates=True)
    names = [" ".join(map(str, c)).strip() if isinstance(c, tuple) else str(c) for c in table]
    return table.set_axis(names, axis=1)


def inert(cell: Any) -> Any:
    """An apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and re.match(r"\s*[=+@-]|[\t\r]", cell):
        return cell if re.fullmatch(r"[-+]?[\d.]+", cell) else f"'{cell}"
    return cell


def to_csv(table: pd.DataFrame, float_format: str | None = "%.10g") -> str:
    table = flat(table)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].astype(object).map(inert))
    header = [inert(name) for name in table.columns]
    return table.to_csv(index=False, header=header, float_format=float_format, lineterminator="\n")


def as_text(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """Every cell as it is to be printed."""

    def printed(cell: Any) -> str:
        if isinstance(cell, float):
            return "–" if pd.isna(cell) else f"{cell:z.{decimals}f}"
        return "–" if cell is None or cell is pd.NA else " ".join(str(cell).split())

    return flat(table).astype(object).map(printed)


def to_markdown(table: pd.DataFrame, decimals: int) -> str:
    def row(cells: Any) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(c.split())) for c in cells)
        return f"| {' | '.join(escaped)} |\n"

    text = as_text(table, decimals)
    rule = "".join("|--:" if side == "r" else "|---" for side in _sides(table)) + "|\n"
    return row(text.columns) + rule + "".join(map(row, text.to_numpy()))


def to_latex(table: pd.DataFrame, decimals: int) -> str:
    """A booktabs tabular."""

    def row(cells: Any) -> str:
        escaped = ("".join(_LATEX.get(c, c) for c in " ".join(cell.split())) for cell in cells)
        return " & ".join(escaped) + r" \\"

    text = as_text(table, decimals)
    head = [rf"\begin{{tabular}}{{{_sides(table)}}}", r"\toprule", row(text.columns), r"\midrule"]
    return "\n".join([*head, *map(row, text.to_numpy()), r"\bottomrule", r"\end{tabular}", ""])


def _sides(table: pd.DataFrame) -> str:
    return "".join("r" if pd.api.types.is_numeric_dtype(d) else "l" for d in flat(table).dtypes)
