"""From a path to a grid of cells: size limits, gzip, and the choice of format."""

import gzip
import zlib
from pathlib import Path

from . import formats
from .base import MAX_BYTES, Grid, Reading, TableError, quote
from .delimited import split_rows
from .encoding import decode
from .layout import find_table

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x89HDF": "an HDF5 file",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF document",
}


def read_grid(path: Path, reading: Reading) -> Grid:
    """The content decides the format, because extensions are often wrong."""
    data = _read_bytes(path)
    for signature, kind in _UNREAD.items():
        if data.startswith(signature):
            raise TableError(f"{quote(path.name)} is {kind}. Save the table as CSV or xlsx.")
    if data.startswith(b"PK\x03\x04"):
        return find_table(formats.read_xlsx(data, reading), reading)
    if b"\0" in data[:128] and (data.startswith(b"MATLAB") or path.suffix.lower() == ".mat"):
        return formats.read_mat(data, reading)
    text = decode(data, reading)
    if not text.strip(" \t\n,;|"):
        raise TableError(f"{quote(path.name)} is empty.")
    if formats.is_arff(text):
        return formats.read_arff(text)
    if reading.separator is None and formats.is_libsvm(text):
        return formats.read_libsvm(text, reading)
    if text.lstrip().lower().startswith(('{"', '[{"', "{\n", "[\n", "<!doctype", "<html", "<?xml")):
        raise TableError(f"{quote(path.name)} holds JSON, HTML or XML. Save the table as CSV.")
    rows, separator = split_rows(text, reading)
    grid = find_table(rows, reading)
    grid.separator = separator
    return grid


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise TableError(f"{str(path)!r} is a directory. Name a file in it.")
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise TableError(f"The file {str(path)!r} does not exist.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"{quote(path.name)} is a damaged gzip file: {error}.") from error
    except OSError as error:
        raise TableError(f"{str(path)!r} cannot be read: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise TableError(
            f"{quote(path.name)} is past the limit of {MAX_BYTES / 1e6:g} MB"
            f"{' once unpacked' if packed else ''}. Save fewer rows or columns."
        )
    return data
