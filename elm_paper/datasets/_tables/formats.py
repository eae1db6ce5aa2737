"""Files with a structure of their own: xlsx, MATLAB, ARFF and LIBSVM."""

import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from math import prod
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from .base import (
    MAX_BYTES,
    MIN_ROWS,
    Grid,
    Reading,
    Row,
    TableError,
    as_list,
    check_size,
    count,
    fold,
    listing,
    option,
    quote,
)

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.I)
_ARFF_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})\s*|[^,]*),")
_LIBSVM_LINE = re.compile(r"(?:[-+\d.eE,]+(?:\s+|$))?(?:(?:\d+|qid):[-+\w.]+(?:\s+|$))*")


@contextmanager
def _parsing(kind: str) -> Iterator[None]:
    """On a damaged file these libraries raise errors of many kinds."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except TableError:
        raise
    except Exception as error:
        raise TableError(f"The file cannot be read as {kind}: {str(error)[:200]}") from error


def read_xlsx(data: bytes, reading: Reading) -> list[Row]:
    import openpyxl  # slow to import, and seldom needed

    with _parsing("an xlsx workbook"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if "[Content_Types].xml" not in archive.namelist():
            raise TableError("The file is a zip archive, not xlsx. Unpack it, or save it as CSV.")
        if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
            raise TableError(f"Unpacked, the workbook is past the limit of {MAX_BYTES / 1e6:g} MB.")
        with closing(openpyxl.load_workbook(io.BytesIO(data), True, data_only=True)) as book:
            rows, width = [], 0
            for number, cells in enumerate(_sheet_rows(_choose_sheet(book, reading)), 1):
                rows.append((number, cells))
                width = max(width, len(cells))
                check_size(number * width)
    return [(number, (*cells, *[""] * (width - len(cells)))) for number, cells in rows]


def _sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    for row in sheet.iter_rows(values_only=True):
        cells = ["" if cell is None else cell for cell in row]
        while cells and cells[-1] == "":
            cells.pop()
        yield [c if type(c) is float else unicodedata.normalize("NFC", str(c)) for c in cells]


def _choose_sheet(book: Any, reading: Reading) -> Any:
    sheets = book.worksheets
    if reading.sheet is not None:
        known = {str(i): sheet for i, sheet in enumerate(sheets, 1)}
        known |= {fold(sheet.title): sheet for sheet in sheets}
        if fold(str(reading.sheet)) not in known:
            titles = listing(sheet.title for sheet in sheets)
            raise TableError(f"There is no sheet {quote(reading.sheet)}. The sheets: {titles}.")
        return known[fold(str(reading.sheet))]
    sizes = {
        sheet: sum(len(cells) > 1 for cells in islice(_sheet_rows(sheet), 200))
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    least = 1 if reading.expected else MIN_ROWS
    tables = [sheet for sheet, size in sizes.items() if size >= least]
    if len(tables) > 1:
        raise TableError(
            f"Several sheets hold a table: {listing(sheet.title for sheet in tables)}. Set "
            f"{option('sheet')} to one of them."
        )
    chosen = max(sizes, key=sizes.__getitem__)
    if len(sheets) > 1:
        reading.assumptions.append(
            f"The table is on sheet {quote(chosen.title)}; {option('sheet')} picks another."
        )
    return chosen


def read_mat(data: bytes, reading: Reading) -> Grid:
    """One matrix, and a vector of labels if there is one."""
    if data.startswith(b"MATLAB 7.3"):
        raise TableError("MATLAB 7.3 files are not read. In MATLAB, save it again with '-v7'.")
    with _parsing("a MATLAB file"):
        found = scipy.io.whosmat(io.BytesIO(data))
        shapes = {name: shape for name, shape, kind in found if kind != "struct"}
        names = as_list(reading.variables) or _choose_variables(shapes)
        if not 1 <= len(names) <= 2 or not set(names) <= set(shapes):
            held = listing(
                (f"{n} ({'×'.join(map(str, s))} {k})" for n, s, k in found), quoted=False
            )
            raise TableError(
                f"Set {option('variables')} to the name of one matrix, then that of its vector of "
                f"labels if it has one. The file holds {held or 'nothing'}."
            )
        check_size(sum(prod(shapes[name]) for name in names))
        loaded = scipy.io.loadmat(io.BytesIO(data), variable_names=names)
        matrix, *rest = (
            loaded[n].toarray() if scipy.sparse.issparse(loaded[n]) else loaded[n] for n in names
        )
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise TableError(f"{quote(names[0])} is not a matrix of real numbers.")
        cells = matrix.astype(float)
        source = f"The table is the matrix {quote(names[0])}"
        if rest:
            labels = rest[0].ravel()
            if labels.dtype.kind not in "biuf":
                labels = np.array([str(np.squeeze(label)) for label in labels], dtype=object)
            if len(labels) not in cells.shape or min(np.atleast_2d(rest[0]).shape) > 1:
                raise TableError(f"{quote(names[1])} is not a vector with one label for each row.")
            if len(labels) != len(cells):
                cells, source = cells.T, source + ", transposed"
            cells = np.column_stack([cells, labels])
            source += f", with {quote(names[1])} as its last column"
    reading.assumptions.append(source + ".")
    columns = [""] * (cells.shape[1] - len(rest)) + names[1:]
    return Grid(cells, np.arange(1, len(cells) + 1), columns, named=False)


def _choose_variables(shapes: dict[str, tuple[int, ...]]) -> list[str]:
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and min(shape) > 1]
    if len(shapes) == 1:
        return list(shapes)
    if len(matrices) != 1:
        return []
    vectors = {name: prod(shape) for name, shape in shapes.items() if name not in matrices}
    for length in shapes[matrices[0]]:
        if labels := [name for name, size in vectors.items() if size == length]:
            return matrices + labels if len(labels) == 1 else []
    return matrices if all(size == 1 for size in vectors.values()) else []


def is_arff(text: str) -> bool:
    return bool(re.match(r"(?:\s|%.*\n)*+@relation", text, re.I))


def read_arff(text: str) -> Grid:
    """SciPy's reader is not used: it has no strings, sparse rows or labels outside ASCII."""
    lines = ((number, line.strip()) for number, line in enumerate(text.split("\n"), 1))
    content = ((number, line) for number, line in lines if line and not line.startswith("%"))
    names: list[str] = []
    rows: list[list[str]] = []
    zeros, categories, numbers = [], [], []
    for _, line in content:
        if line.lower().startswith("@data"):
            break
        if attribute := _ARFF_ATTRIBUTE.match(line):
            name, kind = attribute.groups()
            if kind.lower().startswith(("{", "string")):
                categories.append(len(names))
            names.append(_unquote(name))
            zeros.append(_arff_cells(kind[1:].rpartition("}")[0])[0] if kind[0] == "{" else "0")
    for number, line in content:
        check_size((len(rows) + 1) * len(names))
        if line.startswith("{"):  # a sparse row lists only what is not zero
            cells = list(zeros)
            with _parsing(f"ARFF at row {number}"):
                for entry in filter(None, _arff_cells(line[1:-1])):
                    index, value = entry.split(maxsplit=1)
                    cells[int(index)] = value
        else:
            cells = _arff_cells(line.removesuffix(",") if "," in line else line.replace("\t", ","))
        if len(cells) != len(names):
            raise TableError(
                f"Row {number} has {count(len(cells), 'cell')} where the ARFF header declares "
                f"{len(names)}."
            )
        rows.append([_unquote(cell) for cell in cells])
        numbers.append(number)
    if not rows:
        raise TableError("The file has an ARFF header but no rows of data.")
    return Grid(np.array(rows, dtype=object), np.array(numbers), names, categories=categories)


def _arff_cells(line: str) -> list[str]:
    cells = _ARFF_CELL.findall(line + ",") if "'" in line or '"' in line else line.split(",")
    return [cell.strip() for cell in cells]


def _unquote(cell: str) -> str:
    quoted = len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\""
    return re.sub(r"""\\(['"\\%])""", r"\1", cell[1:-1]) if quoted else cell


def _libsvm_lines(text: str) -> Iterator[tuple[int, str]]:
    lines = (line.partition("#")[0].strip() for line in io.StringIO(text))
    return ((number, line) for number, line in enumerate(lines, 1) if line)


def is_libsvm(text: str) -> bool:
    first = [line for _, line in islice(_libsvm_lines(text[:1_000_000]), 5)]
    return ":" in "".join(first) and all(map(_LIBSVM_LINE.fullmatch, first[:-1] or first))


def read_libsvm(text: str, reading: Reading) -> Grid:
    """Columns are named by the file's own indices, so new rows match whichever they omit."""
    from sklearn.datasets import load_svmlight_file  # slow to import, and seldom needed

    numbers, lines = zip(*_libsvm_lines(text), strict=True)
    for number, line in zip(numbers, lines, strict=True):
        if not _LIBSVM_LINE.fullmatch(line):
            raise TableError(
                f"Row {number} is not LIBSVM's 'label index:value ...': {quote(line)}."
            )
    labelled = (f"nan {line}" if ":" in line.split(maxsplit=1)[0] else line for line in lines)
    with _parsing("LIBSVM with one label a row"):
        sparse, y = load_svmlight_file(io.BytesIO("\n".join(labelled).encode()), zero_based=True)
    check_size(prod(sparse.shape))
    first = 0 if (sparse.indices == 0).any() else 1
    names = [f"feature {index}" for index in range(first, sparse.shape[1])] + ["label"]
    reading.assumptions.append(
        "The file is LIBSVM: absent entries are zeros, and the labels become the last column."
    )
    cells = np.column_stack([sparse.toarray()[:, first:], y])
    return Grid(cells, np.array(numbers), names, sparse=True)
