"""Read a user's table as it was saved, or say in one line why that cannot be done.

files → encoding → delimited or formats → layout give a grid of cells; columns and values give
them types; checks adds warnings; table puts the stages together.
"""

from .base import TableError
from .table import Table, read_new_rows, read_table

__all__ = ["Table", "TableError", "read_new_rows", "read_table"]
