"""Reads users' tables: delimited text, .xlsx, Parquet, and the statistics packages' files."""

from oxitriage.files.tables.cells import is_blank, yes_no
from oxitriage.files.tables.header import key
from oxitriage.files.tables.numbers import DecimalMark
from oxitriage.files.tables.rows import Batch
from oxitriage.files.tables.table import Table, open_table

__all__ = ["Batch", "DecimalMark", "Table", "is_blank", "key", "open_table", "yes_no"]
