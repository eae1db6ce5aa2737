"""Paper B's data sets, and a reader for your own files."""

from ._catalogue import BUNDLED, DOWNLOADS, SHAPES
from ._load import DataError, Dataset, fetch, load
from ._tables import Table, TableError, read_new_rows, read_table

__all__ = [
    "BUNDLED",
    "DOWNLOADS",
    "SHAPES",
    "DataError",
    "Dataset",
    "Table",
    "TableError",
    "fetch",
    "load",
    "read_new_rows",
    "read_table",
]
