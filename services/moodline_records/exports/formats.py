"""Encodes rows as CSV or Parquet, one batch at a time."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any, BinaryIO

from arro3.core import Array, DataType, Field, RecordBatch, RecordBatchReader, Schema
from arro3.io import write_parquet

from moodline.infra.storage.streams import open_pipe
from moodline.tabular import escape_formula
from moodline_records.exports.columns import Columns

CELLS_PER_BATCH = 500_000
CSV_BATCH_SIZE = 500
CHUNK_BYTES = 1 << 16
Rows = Iterable[list[Any]]


def encode_csv(columns: Columns, rows: Rows) -> Iterator[bytes]:
    """Yield the chunks of a CSV file, with any text that a spreadsheet would evaluate escaped."""
    text_indexes = [index for index, (kind, _) in enumerate(columns.values()) if kind is str]
    yield f"{','.join(columns)}\r\n".encode()
    for batch in batched(rows, CSV_BATCH_SIZE, strict=False):
        for row in batch:
            for index in text_indexes:
                row[index] = row[index] and escape_formula(row[index])
        text = io.StringIO()
        csv.writer(text).writerows(batch)
        yield text.getvalue().encode()


def encode_parquet(columns: Columns, rows: Rows) -> Iterator[bytes]:
    """Yield the chunks of a Parquet file whose fields carry their descriptions as metadata."""
    types = {str: DataType.string(), int: DataType.int32(), float: DataType.float64(), bool: DataType.bool()}
    fields = [
        Field(name, types[kind], metadata={"meaning": description}) for name, (kind, description) in columns.items()
    ]
    schema = Schema(fields)
    batch_size = CELLS_PER_BATCH // len(columns)

    def build_batch(batch: tuple[list[Any], ...]) -> RecordBatch:
        values_by_field = zip(fields, zip(*batch, strict=True), strict=True)
        return RecordBatch([Array(values, field.type) for field, values in values_by_field], schema=schema)

    def write_file(target: BinaryIO) -> None:
        reader = RecordBatchReader.from_batches(schema, map(build_batch, batched(rows, batch_size, strict=False)))
        write_parquet(reader, target, compression="zstd(1)", max_row_group_size=batch_size)

    with open_pipe(write_file) as source:
        yield from iter(lambda: source.read(CHUNK_BYTES), b"")


FORMATS = {"csv": (encode_csv, "text/csv"), "parquet": (encode_parquet, "application/vnd.apache.parquet")}
