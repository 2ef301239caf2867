#!/usr/bin/env python3
"""Times a sum by tenant and 5-minute bucket beside DuckDB and Polars, and checks the answer against DuckDB's.

The table is a day of measurements in time order, from 100 tenants. The peers load it into their own forms first.
"""

from __future__ import annotations

import argparse
import functools
import pathlib

import numpy as np
import pyarrow as pa

import harness
import peers

SQL = "SELECT tenant, time_bucket(INTERVAL '5 minutes', ts) AS bucket, sum(value) AS total FROM x GROUP BY tenant, bucket"


def data(rows: int, keys: str) -> pathlib.Path:
    path = harness.work_dir() / f"buckets-{rows}-{keys}.arrow"
    if not path.exists():
        rng = np.random.default_rng(5)
        tenants = pa.DictionaryArray.from_arrays(rng.integers(100, size=rows, dtype=np.int32), [f"tenant-{i}" for i in range(100)])
        times = np.datetime64("2024-05-01", "us") + np.sort(rng.integers(86400 * 10**6, size=rows))
        columns = {"tenant": tenants.cast(pa.string()) if keys == "utf8" else tenants, "ts": times}
        harness.write_table(path, pa.table(columns | {"value": np.round(rng.random(rows) * 1000, 3)}))
    return path


def time_polars(table: pa.Table, runs: int) -> float:
    polars = peers.Polars(table)
    pl = polars.module
    query = polars.frame.lazy().group_by("tenant", pl.col("ts").dt.truncate("5m")).agg(pl.sum("value"))
    return min(harness.median_ms(functools.partial(query.collect, engine=engine), runs) for engine in ("in-memory", "streaming"))


def race(rows: int, keys: str, runs: int) -> None:
    path = data(rows, keys)
    table = harness.read_table(path)
    con = peers.DuckDB(table).con
    duckdb = harness.median_ms(lambda: con.execute(f"CREATE OR REPLACE TABLE ans AS {SQL}"), runs)
    polars = time_polars(table, runs)
    with harness.Sumac(path) as sumac:
        harness.check_answer(keys, sumac.answer(SQL), con.execute("FROM ans").to_arrow_table(), keys=2)
        ours = sumac.median_ms(SQL, runs)
    harness.print_row([keys, ours, duckdb, polars, f"{min(duckdb, polars) / ours:.2f}x"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("--runs", type=int, default=5, help="timed runs, of which the median counts")
    options = parser.parse_args()
    columns = ["Tenant column", "sumac, ms", "DuckDB", "Polars", "Fastest peer / sumac"]
    harness.print_header(f"Sum by tenant and 5-minute bucket, {options.rows:,} rows", columns)
    for keys in ("utf8", "dictionary"):
        race(options.rows, keys, options.runs)


if __name__ == "__main__":
    main()
