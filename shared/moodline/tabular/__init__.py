"""Reads tables as people save them: Excel, or CSV with any common separator, with title rows and blank rows."""

from moodline.tabular.rows import NO_VALUE, Row, TableError, escape_formula, normalize_name
from moodline.tabular.tables import Table, parse_table, read_table

__all__ = ["NO_VALUE", "Row", "Table", "TableError", "escape_formula", "normalize_name", "parse_table", "read_table"]
