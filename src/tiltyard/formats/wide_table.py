"""Writes the wide table as CSV or Parquet."""

import csv
from pathlib import Path

from tiltyard.compose import extras
from tiltyard.formats.destination import Destination
from tiltyard.results.table import WideTable
from tiltyard.store.sheets import as_cell


def write_wide_table(table: WideTable, destination: Destination) -> None:
    if destination.single and destination.out.suffix.lower() == ".parquet":
        _write_parquet(table, destination.file("episodes", ".parquet"))
        return
    with destination.file("episodes", ".csv").open("w", encoding="utf-8", newline="") as target:
        writer = csv.writer(target)
        for cells in (table.columns, *(row.values() for row in table.rows)):
            writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in cells)


def _write_parquet(table: WideTable, path: Path) -> None:
    """Its columns are typed, so text needs no guard and is stored as it is."""
    extras.require("data", "Parquet", "pyarrow")
    import pyarrow
    import pyarrow.parquet

    types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    schema = pyarrow.schema([(name, types[kind]) for name, kind in table.columns.items()])
    with path.open("wb") as target:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(table.rows, schema), target)
