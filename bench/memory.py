#!/usr/bin/env python3
"""Runs the sumac command from Parquet with and without a memory limit. Needs Linux.

Exits with 1 unless each limited run gives the bits of the unlimited one and peaks below 1.5 times the limit in
resident memory, and, where there are keys, takes at most 4 times as long. Times are of the whole process, writing an
Arrow file; the fastest run counts, and the highest peak.
"""

from __future__ import annotations

import argparse
import dataclasses
import pathlib
import re
import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import files
import h2o
import harness

MIB = 1 << 20


@dataclasses.dataclass
class Run:
    seconds: float
    peak: float  # MiB
    spilled: float  # MiB


def values(rows: int) -> pathlib.Path:
    """One column of doubles, nearly all distinct, made on first use."""
    path = harness.work_dir() / f"values-{rows}.parquet"
    if not path.exists():
        rng, partial, step = np.random.default_rng(8), path.with_suffix(".partial"), 1 << 20
        with pyarrow.parquet.ParquetWriter(partial, pa.schema({"x": pa.float64()}), use_dictionary=False) as writer:
            for start in range(0, rows, step):
                writer.write_table(pa.table({"x": rng.normal(size=min(step, rows - start))}))
        partial.rename(path)
    return path


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile("w+") as explanation:
        start = time.perf_counter()
        peak = files.peak_megabytes([*command, "--explain"], explanation) * 1e6 / MIB
        seconds = time.perf_counter() - start
        explanation.seek(0)
        spilled = re.search(r"spilled: (\d+) bytes", explanation.read())
    return Run(seconds, peak, int(spilled[1]) / MIB if spilled else 0.0)


def same_bits(a: pathlib.Path, b: pathlib.Path, keys: list[str]) -> bool:
    def canonical(path: pathlib.Path) -> pa.Table:
        table = harness.read_table(path).combine_chunks()
        columns = [c.chunk(0).view(pa.int64()) if c.type == pa.float64() else c for c in table.columns]
        table = pa.table(columns, names=table.column_names)
        return table.sort_by([(key, "ascending") for key in keys]) if keys else table

    return canonical(a).equals(canonical(b))


def compare(name: str, command: list[str], keys: list[str], limit: int, runs: int) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        outputs = {mib: pathlib.Path(folder) / f"{mib}.arrow" for mib in (0, limit)}
        commands = [[*command, "--memory-limit", f"{mib}MiB", "-o", str(path)] for mib, path in outputs.items()]
        rounds = [[run(c) for c in commands] for _ in range(runs)]
        equal = same_bits(outputs[0], outputs[limit], keys)
    free, bound = (Run(min(r.seconds for r in rs), max(r.peak for r in rs), rs[0].spilled) for rs in zip(*rounds))
    ratio = bound.seconds / free.seconds
    misses = {"bits differ": not equal, "memory": bound.peak >= 1.5 * limit, "time": bool(keys) and ratio > 4}
    verdict = ", ".join(what for what, missed in misses.items() if missed)
    cells = [f"{free.seconds:.2f}", f"{bound.seconds:.2f}", f"{ratio:.2f}x", free.peak, bound.peak, bound.spilled]
    harness.print_row([name, *cells, f"missed: {verdict}" if verdict else "met"])
    return not verdict


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7, help="without keys, ten times as many")
    parser.add_argument("--limit", type=int, default=256, help="in MiB (default: %(default)s)")
    parser.add_argument("--runs", type=int, default=3)
    o = parser.parse_args()
    sumac, table, column = harness.build("./cmd/sumac"), files.data(o.rows, "parquet"), values(10 * o.rows)
    cases = [
        ("q10", table, h2o.IDS, "sum(v3), count(*)"),
        (f"median by {o.rows // 100:,} keys", table, ["id3"], "median(v3)"),
        (f"median of {10 * o.rows:,}", column, [], "median(x)"),
        (f"count(DISTINCT) of {10 * o.rows:,}", column, [], "count(DISTINCT x)"),
    ]
    columns = ["Query", "Unlimited, s", "Limited, s", "Ratio", "Unlimited, MiB", "Limited, MiB", "Spilled, MiB", "Targets"]
    harness.print_header(f"--memory-limit {o.limit}MiB", columns)
    met = [
        compare(name, [str(sumac), "groupby", str(path), "--agg", what, *(f"--by={key}" for key in keys)], keys, o.limit, o.runs)
        for name, path, keys, what in cases
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
