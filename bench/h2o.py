"""The data and the ten group-by questions of db-benchmark (h2o.ai)."""

from __future__ import annotations

import pathlib

import numpy as np
import pyarrow as pa

import harness
from peers import Question

IDS = ["id1", "id2", "id3", "id4", "id5", "id6"]
VALUES = ["v1", "v2", "v3"]

QUESTIONS = [
    Question("q1", ["id1"], ["sum(v1) AS v1"], lambda pl: [pl.sum("v1")], [("v1", "sum")]),
    Question("q2", ["id1", "id2"], ["sum(v1) AS v1"], lambda pl: [pl.sum("v1")], [("v1", "sum")]),
    Question(
        "q3",
        ["id3"],
        ["sum(v1) AS v1", "avg(v3) AS v3"],
        lambda pl: [pl.sum("v1"), pl.mean("v3")],
        [("v1", "sum"), ("v3", "mean")],
    ),
    Question(
        "q4", ["id4"], [f"avg({v}) AS {v}" for v in VALUES], lambda pl: [pl.mean(*VALUES)], [(v, "mean") for v in VALUES]
    ),
    Question(
        "q5", ["id6"], [f"sum({v}) AS {v}" for v in VALUES], lambda pl: [pl.sum(*VALUES)], [(v, "sum") for v in VALUES]
    ),
    Question(
        "q6",
        ["id4", "id5"],
        ["median(v3) AS median_v3", "stddev(v3) AS sd_v3"],
        lambda pl: [pl.median("v3"), pl.std("v3").alias("sd")],
    ),
    Question(
        "q7",
        ["id3"],
        ["max(v1) - min(v2) AS range_v1_v2"],
        lambda pl: [pl.max("v1") - pl.min("v2")],
        [("v1", "max"), ("v2", "min")],
    ),
    Question("q8", ["id6"], ["top_k(v3, 2) AS largest2_v3"], lambda pl: [pl.col("v3").top_k(2)]),
    Question("q9", ["id2", "id4"], ["corr(v1, v2) * corr(v1, v2) AS r2"], lambda pl: [pl.corr("v1", "v2") ** 2]),
    Question(
        "q10",
        IDS,
        ["sum(v3) AS v3", "count(*) AS n"],
        lambda pl: [pl.sum("v3"), pl.len()],
        [("v3", "sum"), ([], "count_all")],
    ),
]
BY_NAME = {q.name: q for q in QUESTIONS}


def make_table(rows: int, k: int = 100, nulls: float = 0, seed: int = 108) -> pa.Table:
    """k is the number of values of the small keys; nulls is the share of values, and of keys, that are null."""
    rng = np.random.default_rng(seed)

    def ints(top: int, key: bool) -> pa.Array:
        values = rng.integers(1, top + 1, rows, dtype=np.int32)
        if not nulls:
            return pa.array(values)
        draw = rng.random(top + 1)[values] if key else rng.random(rows)
        return pa.array(values, mask=draw < nulls)

    def names(top: int, width: int) -> pa.Array:
        return pa.array([f"id{i:0{width}}" for i in range(top + 1)]).take(ints(top, True))

    columns = [names(k, 3), names(k, 3), names(rows // k, 10), ints(k, True), ints(k, True), ints(rows // k, True)]
    columns += [ints(5, False), ints(15, False)]
    columns.append(pa.array(np.round(rng.random(rows) * 100, 6), mask=rng.random(rows) < nulls))
    return pa.table(columns, names=IDS + VALUES)


def data(rows: int, keys: str) -> pathlib.Path:
    """The table as an IPC file, made on first use. keys is "utf8" or "dictionary"."""
    path = harness.work_dir() / f"h2o-{rows}-{keys}.arrow"
    if not path.exists():
        table = make_table(rows)
        if keys == "dictionary":
            for i in range(3):
                table = table.set_column(i, IDS[i], table.column(i).dictionary_encode())
        harness.write_table(path, table)
    return path
