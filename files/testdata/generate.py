#!/usr/bin/env python3
"""Writes one seeded table as expected.arrow, and as Parquet in every encoding and codec that pyarrow has."""

from __future__ import annotations

import decimal
import pathlib
import random
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 90
rng = random.Random(1)


def column(value: Callable[[], object], kind: pa.DataType, nulls: float = 0.15) -> pa.Array:
    return pa.array([None if rng.random() < nulls else value() for _ in range(ROWS)], kind)


def between(low: int, high: int) -> Callable[[], int]:
    return lambda: rng.randint(low, high)


def lists(value: Callable[[], object]) -> Callable[[], object]:
    return lambda: [None if rng.random() < 0.2 else value() for _ in range(rng.randint(0, 3))]


def word() -> str:
    return "é" * rng.randint(0, 2) + str(rng.randint(0, 40)) * rng.randint(0, 9)


def make_table() -> pa.Table:
    members = pa.struct([("a", pa.int16()), ("l", pa.list_(pa.field("element", pa.float64())))])
    pixels = column(lambda: [rng.randint(0, 9) for _ in range(6)], pa.list_(pa.float32(), 6), 0)
    return pa.table(
        {
            "bool": column(lambda: rng.random() < 0.5, pa.bool_()),
            "int8": column(between(-128, 127), pa.int8()),
            "int32": column(between(-(2**31), 2**31 - 1), pa.int32(), 0),
            "uint32": column(between(0, 2**32 - 1), pa.uint32()),
            "int64": column(between(-(2**63), 2**63 - 1), pa.int64()),
            "float32": column(rng.random, pa.float32()),
            "float64": column(rng.random, pa.float64()),
            "text": column(word, pa.string()),
            "key": column(lambda: rng.choice("abc"), pa.string()),
            "empty": column(word, pa.string(), 1),
            "fixed": column(lambda: rng.randbytes(5), pa.binary(5)),
            "decimal": column(lambda: decimal.Decimal(rng.randint(-(10**8), 10**8)).scaleb(-2), pa.decimal128(10, 2)),
            "date": column(between(-1000, 30000), pa.date32()),
            "zoned": column(between(0, 2**50), pa.timestamp("us", "Europe/Paris")),
            "duration": column(between(-9999, 9999), pa.duration("s")),
            "lists": column(lists(lists(word)), pa.large_list(pa.list_(pa.string()))),
            "struct": column(lambda: {"a": rng.choice([None, 7]), "l": lists(rng.random)()}, members),
            "map": column(lambda: [(str(i), i) for i in range(rng.randint(0, 2))], pa.map_(pa.string(), pa.int32())),
            "tensor": pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.float32(), [2, 3]), pixels),
        }
    )


ENCODINGS = {
    "bool": "RLE",
    **dict.fromkeys(["int8", "int32", "int64"], "DELTA_BINARY_PACKED"),
    **dict.fromkeys(["text", "fixed"], "DELTA_BYTE_ARRAY"),
    "key": "DELTA_LENGTH_BYTE_ARRAY",
    **dict.fromkeys(["uint32", "float32", "float64", "decimal"], "BYTE_STREAM_SPLIT"),
}
SMALL_PAGES = {"data_page_size": 100, "write_batch_size": 30, "dictionary_pagesize_limit": 200}
VARIANTS: dict[str, dict[str, Any]] = {
    "snappy": {"row_group_size": 50},
    "zstd-v2": {"compression": "zstd", "data_page_version": "2.0", "write_page_checksum": True, **SMALL_PAGES},
    "gzip-plain": {"compression": "gzip", "use_dictionary": False, "store_decimal_as_integer": True},
    "lz4-delta": {"compression": "lz4", "use_dictionary": False, "column_encoding": ENCODINGS},
    "brotli": {"compression": "brotli"},
}


def main() -> None:
    here, table = pathlib.Path(__file__).parent, make_table()
    with pa.ipc.new_file(here / "expected.arrow", table.schema) as writer:
        writer.write_table(table)
    for name, options in VARIANTS.items():
        pq.write_table(table, here / f"{name}.parquet", **options)
    times = pa.table({"t": pa.array([-1, None, 1706696100123456789], pa.timestamp("ns"))})
    pq.write_table(times, here / "int96.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    prices = pa.table({"p": pa.array([decimal.Decimal("-1.5"), None], pa.decimal32(3, 1))})
    with pa.ipc.new_stream(here / "decimal32.arrows", prices.schema) as writer:
        writer.write_table(prices)


if __name__ == "__main__":
    main()
