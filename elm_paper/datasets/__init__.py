"""Paper B's data sets, and a reader for your own files."""

from ._catalogue import BUNDLED, DOWNLOADS
from ._load import DataError, Dataset, fetch, load

__all__ = ["BUNDLED", "DOWNLOADS", "DataError", "Dataset", "fetch", "load"]
