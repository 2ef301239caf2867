#!/usr/bin/env python3
"""Times the sumac command on db-benchmark's table as Parquet and as CSV, beside DuckDB and Polars.

sumac's time is the whole process: starting, detecting the format, and writing the result to a pipe as Arrow. The peers
run inside a warm interpreter, so their start-up is not counted. The file is in the page cache for all three.

Exits with 1 unless sumac is at least as fast as the faster peer from Parquet, and 1.3 times as fast from CSV.
--memory instead compares sumac's peak resident memory for one copy of the file and for ten.
"""

from __future__ import annotations

import argparse
import os
import pathlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import h2o
import harness
from peers import Question

# How many times as fast as the faster peer sumac must be. "quoted" is CSV with quotes around all text.
TARGETS = {"parquet": 1.0, "csv": 1.3, "quoted": 1.3}


def data(rows: int, kind: str) -> pathlib.Path:
    """The table as pyarrow writes it, made on first use."""
    path = harness.work_dir() / f"h2o-{rows}{'-quoted.csv' if kind == 'quoted' else '.' + kind}"
    if not path.exists():
        table, partial = harness.read_table(h2o.data(rows, "utf8")), path.with_suffix(".partial")
        if kind == "parquet":
            pyarrow.parquet.write_table(table, partial)
        else:
            style = "needed" if kind == "quoted" else "none"
            pyarrow.csv.write_csv(table, partial, pyarrow.csv.WriteOptions(quoting_style=style, quoting_header=style))
        partial.rename(path)
    return path


def command(sumac: pathlib.Path, q: Question, paths: Sequence[pathlib.Path]) -> list[str]:
    flags = ["--by", ",".join(q.keys), "--agg", ",".join(q.sql_aggregates), "--format", "arrows"]
    return [str(sumac), "groupby", *map(str, paths), *flags]


def run_sumac(sumac: pathlib.Path, q: Question, path: pathlib.Path) -> pa.Table:
    return pa.ipc.open_stream(subprocess.check_output(command(sumac, q, [path]))).read_all()


def run_duckdb(q: Question, path: pathlib.Path) -> pa.Table:
    import duckdb

    # A new connection keeps nothing of the file from the run before, just as a new process does not.
    with duckdb.connect() as con:
        con.execute("SET enable_progress_bar = false")
        return con.execute(q.sql("'" + str(path).replace("'", "''") + "'")).to_arrow_table()


def run_polars(q: Question, path: pathlib.Path, engine: Any) -> object:
    import polars

    frame = polars.scan_parquet(path) if path.suffix == ".parquet" else polars.scan_csv(path)
    return frame.group_by(q.keys).agg(q.polars(polars)).collect(engine=engine)


def interleaved_ms(ways: Sequence[Callable[[], object]], runs: int) -> list[float]:
    """The median of each way after one run to warm up. They take turns, so a change in the machine's load hits all."""
    times: list[list[float]] = [[] for _ in ways]
    for _ in range(runs + 1):
        for way, own in zip(ways, times, strict=True):
            start = time.perf_counter()
            way()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) * 1e3 for own in times]


def race(sumac: pathlib.Path, q: Question, kind: str, path: pathlib.Path, runs: int) -> bool:
    harness.check_answer(q.name, run_sumac(sumac, q, path), run_duckdb(q, path), len(q.keys))
    ways: list[Callable[[], object]] = [
        lambda: run_sumac(sumac, q, path),
        lambda: run_duckdb(q, path),
        lambda: run_polars(q, path, "in-memory"),
        lambda: run_polars(q, path, "streaming"),
    ]
    ours, duckdb, *polars = interleaved_ms(ways, runs)
    ratio = min(duckdb, *polars) / ours
    met = ratio >= TARGETS[kind]
    harness.print_row([kind, q.name, ours, duckdb, min(polars), f"{ratio:.2f}x", f"{TARGETS[kind]}x" + ", missed" * (not met)])
    return met


def peak_megabytes(arguments: Sequence[str], stderr: IO[str] | None = None) -> float:
    """Polls the kernel's high-water mark, since a child's ru_maxrss starts at its parent's. Needs Linux."""
    peak = 0
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=stderr) as process:
        while process.poll() is None:
            try:
                peak = harness.status_bytes(process.pid, "VmHWM")
            except (StopIteration, ProcessLookupError):  # it has just ended
                break
            time.sleep(0.001)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return peak / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("--runs", type=int, default=5, help="timed runs, of which the median counts")
    parser.add_argument("--only", default="q1,q4,q5", help="questions (default: %(default)s)")
    parser.add_argument("--formats", default="parquet,csv", help=f"among {', '.join(TARGETS)} (default: %(default)s)")
    parser.add_argument("--memory", action="store_true")
    o = parser.parse_args()
    sumac = harness.build("./cmd/sumac")
    cases = [(h2o.BY_NAME[name], kind, data(o.rows, kind)) for kind in o.formats.split(",") for name in o.only.split(",")]
    if o.memory:
        harness.print_header(f"Peak resident memory, MB, {o.rows:,} rows a file", ["Format", "Question", "1 file", "10 files"])
        for q, kind, path in cases:
            harness.print_row([kind, q.name, *(peak_megabytes(command(sumac, q, [path] * n)) for n in (1, 10))])
        return 0
    columns = ["Format", "Question", "sumac, ms", "DuckDB", "Polars", "Faster peer / sumac", "Target"]
    harness.print_header(f"From a file, {o.rows:,} rows, {len(os.sched_getaffinity(0))} cores", columns)
    met = [race(sumac, q, kind, path, o.runs) for q, kind, path in cases]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
