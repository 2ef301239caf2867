"""Times tensor reductions in sumac, NumPy, Polars and DuckDB, on the same embeddings in one run.

    python bench/tensors.py [--rows 200000] [--width 256] [--labels 100] [--runs 9] [--numpy-only]

Every library starts from its own form of the data, already in memory, and uses all cores if it can. Each is given
several ways to answer, and its fastest counts. Only sumac's sums are exact.
"""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

import harness

type Array = npt.NDArray[Any]
type Ways = dict[str, list[Callable[[], Any]]]

QUERIES = {
    "row sums": "SELECT reduce_sum(e) FROM t",
    "column sums": "SELECT sum(e) FROM t",
    "row max": "SELECT reduce_max(e) FROM t",
    "centroids": "SELECT mean(e) FROM t GROUP BY label ORDER BY label",
}


def numpy_ways(x: Array, labels: Array) -> Ways:
    def by_mask() -> Array:
        return np.stack([x[labels == k].mean(axis=0) for k in range(labels.max() + 1)])

    def by_sorted_rows() -> Array:
        order, ends = np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))
        return np.stack([x[rows].mean(axis=0) for rows in np.split(order, ends[:-1])])

    def by_product() -> Array:
        counts = np.bincount(labels)
        one_hot = np.zeros((len(counts), len(x)), np.float32)
        one_hot[labels, np.arange(len(x))] = 1
        means: Array = one_hot @ x / counts[:, None]
        return means

    return {
        "row sums": [lambda: x.sum(axis=1, dtype=np.float64)],
        "column sums": [lambda: x.sum(axis=0, dtype=np.float64)],
        "row max": [lambda: x.max(axis=1)],
        "centroids": [by_mask, by_sorted_rows, by_product],
    }


def polars_ways(table: pa.Table, width: int) -> Ways:
    import polars as pl

    frame, e = pl.DataFrame(table).rechunk(), pl.col("e")
    elements = [e.arr.get(i).alias(str(i)) for i in range(width)]
    return {
        "row sums": [lambda: frame.select(e.arr.sum())],
        "column sums": [lambda: frame.select(c.sum() for c in elements)],
        "row max": [lambda: frame.select(e.arr.max())],
        "centroids": [lambda: frame.select("label", *elements).group_by("label").mean()],
    }


def duckdb_ways(table: pa.Table, width: int) -> Ways:
    import duckdb

    con = duckdb.connect()
    con.register("source", table)
    con.execute("CREATE TABLE t AS FROM source")

    def each(function: str) -> str:
        return ", ".join(f"{function}(e[{i + 1}])" for i in range(width))

    def run(sql: str) -> object:
        return con.execute(sql).to_arrow_table()

    queries = {
        "row sums": "SELECT list_sum(e) FROM t",
        "column sums": f"SELECT {each('sum')} FROM t",
        "row max": "SELECT list_max(e) FROM t",
        "centroids": f"SELECT label, {each('avg')} FROM t GROUP BY label",
    }
    return {name: [functools.partial(run, sql)] for name, sql in queries.items()}


def fastest(ways: Iterable[Callable[[], Any]], runs: int) -> float:
    return min(harness.median_ms(way, runs) for way in ways)


def check(got: pa.Table, want: Array) -> None:
    column = got.column(0).combine_chunks()
    values = column.flatten() if pa.types.is_fixed_size_list(column.type) else column
    np.testing.assert_allclose(values.to_numpy(), want.ravel(), rtol=1e-5, atol=1e-5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"rows": 200_000, "width": 256, "labels": 100, "runs": 9}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--numpy-only", action="store_true", help="leave out Polars and DuckDB")
    args = parser.parse_args()

    rng = np.random.default_rng(1)
    x = rng.standard_normal((args.rows, args.width), np.float32)
    labels = rng.integers(args.labels, size=args.rows, dtype=np.int16)
    table = pa.table({"label": labels, "e": pa.FixedSizeListArray.from_arrays(x.ravel(), args.width)})
    path = harness.work_dir() / f"tensors-{args.rows}-{args.width}-{args.labels}.arrow"
    if not path.exists():
        harness.write_table(path, table)
    peers = {"NumPy": numpy_ways(x, labels)}
    if not args.numpy_only:
        peers |= {"Polars": polars_ways(table, args.width), "DuckDB": duckdb_ways(table, args.width)}

    title = f"{args.rows:,} x {args.width} float32, {args.labels} labels; median ms of {args.runs} runs"
    harness.print_header(title, ["query", "sumac", "sumac, 1 thread", *peers, "fastest peer / sumac", "sumac's MB"])
    with harness.Sumac(path) as sumac:
        for name, sql in QUERIES.items():
            grown = harness.peak_growth(sumac.process.pid, functools.partial(sumac.ask, sql=sql, runs=1))
            check(sumac.answer(sql), peers["NumPy"][name][0]())
            ours, alone = sumac.median_ms(sql, args.runs), sumac.median_ms(sql, args.runs, threads=1)
            theirs = [fastest(ways[name], args.runs) for ways in peers.values()]
            harness.print_row([name, ours, alone, *theirs, min(theirs) / ours, grown / 1e6])


if __name__ == "__main__":
    main()
