"""Tables and questions unlike db-benchmark's, so that no one kind of data decides the comparison."""

from __future__ import annotations

import dataclasses
import datetime
import pathlib
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

import h2o
import harness
from peers import Question

GROUPS = 100_000
Maker = Callable[[np.random.Generator, int], pa.Table]


@dataclasses.dataclass(frozen=True)
class Shape:
    name: str
    make: Maker
    questions: Sequence[Question]

    def data(self, rows: int) -> pathlib.Path:
        path = harness.work_dir() / f"{self.name}-{rows}.arrow"
        if not path.exists():
            harness.write_table(path, self.make(np.random.default_rng(7), rows))
        return path


def sum_by_key(name: str) -> Question:
    return Question(
        name, ["k"], ["sum(v) AS v", "count(*) AS n"], lambda pl: [pl.sum("v"), pl.len()], [("v", "sum"), ([], "count_all")]
    )


def prices(rng: np.random.Generator, rows: int) -> Any:
    return np.round(rng.random(rows) * 1000, 2)


def keyed(name: str, keys: Callable[[np.random.Generator, int], Any], values: Any = prices) -> Shape:
    return Shape(name, lambda rng, rows: pa.table({"k": keys(rng, rows), "v": values(rng, rows)}), [sum_by_key(name)])


def drawn(pool: Callable[[np.random.Generator], Any]) -> Callable[[np.random.Generator, int], Any]:
    """Keys drawn evenly from a pool of them."""

    def draw(rng: np.random.Generator, rows: int) -> Any:
        values = pa.array(pool(rng))
        return values.take(rng.integers(0, len(values), rows))

    return draw


def dense(groups: int) -> Callable[[np.random.Generator, int], Any]:
    return lambda rng, rows: rng.integers(0, groups, rows, dtype=np.int32)


def sparse(groups: int) -> Callable[[np.random.Generator, int], Any]:
    return drawn(lambda rng: rng.integers(-(2**63), 2**63, groups))


def renamed(suffix: str, *names: str) -> list[Question]:
    return [dataclasses.replace(h2o.BY_NAME[name], name=f"{name} {suffix}") for name in names]


def lineitem(rng: np.random.Generator, rows: int) -> pa.Table:
    """The columns that TPC-H Q1 reads, with that benchmark's ranges."""

    def hundredths(values: Any) -> pa.Array:
        words = np.stack([values, np.zeros_like(values)], axis=1)
        return pa.Array.from_buffers(pa.decimal128(15, 2), rows, [None, pa.py_buffer(words)])

    quantity, shipped = rng.integers(1, 51, rows), rng.integers(8036, 10562, rows, dtype=np.int32)
    middle = 9298  # 1995-06-17
    flag = np.where(shipped + rng.integers(1, 31, rows) > middle, 2, rng.integers(0, 2, rows))
    return pa.table(
        {
            "l_returnflag": pa.array(["A", "R", "N"]).take(flag),
            "l_linestatus": pa.array(["F", "O"]).take((shipped > middle).astype(np.int8)),
            "l_quantity": hundredths(quantity * 100),
            "l_extendedprice": hundredths(quantity * rng.integers(90_100, 209_900, rows)),
            "l_discount": hundredths(rng.integers(0, 11, rows)),
            "l_tax": hundredths(rng.integers(0, 9, rows)),
            "l_shipdate": pa.array(shipped, pa.date32()),
        }
    )


def tpch_q1_polars(pl: Any) -> list[Any]:
    net = pl.col("l_extendedprice") * (1 - pl.col("l_discount"))
    sums = [pl.sum("l_quantity", "l_extendedprice"), net.sum().alias("net"), (net * (1 + pl.col("l_tax"))).sum().alias("charge")]
    return [*sums, pl.mean("l_quantity", "l_extendedprice", "l_discount").name.prefix("avg_"), pl.len()]


TPCH_Q1 = Question(
    "TPC-H Q1",
    ["l_returnflag", "l_linestatus"],
    [
        "sum(l_quantity) AS sum_qty",
        "sum(l_extendedprice) AS sum_base_price",
        "sum(l_extendedprice * (1 - l_discount)) AS sum_disc_price",
        "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS sum_charge",
        "avg(l_quantity) AS avg_qty",
        "avg(l_extendedprice) AS avg_price",
        "avg(l_discount) AS avg_disc",
        "count(*) AS count_order",
    ],
    tpch_q1_polars,
    where="l_shipdate <= DATE '1998-09-02'",
    predicate=lambda col: col("l_shipdate") <= datetime.date(1998, 9, 2),
)


def count_distinct(name: str, keys: list[str], column: str) -> Question:
    aggregate = f"count(DISTINCT {column}) AS n"
    return Question(name, keys, [aggregate], lambda pl: [pl.n_unique(column)], [(column, "count_distinct")])


SHAPES = [
    Shape("nulls", lambda _, rows: h2o.make_table(rows, nulls=0.05), renamed("5% nulls", "q1", "q3", "q4")),
    Shape(
        "sorted",
        lambda _, rows: h2o.make_table(rows).sort_by([(c, "ascending") for c in h2o.IDS]),
        renamed("sorted", "q1", "q2"),
    ),
    keyed("sorted-ids", lambda _, rows: np.arange(rows) // 20),
    keyed("two-groups", dense(2)),
    keyed("zipf", lambda rng, rows: (rng.zipf(1.2, rows) % 2**31).astype(np.int32)),
    keyed("sparse-ids", sparse(GROUPS)),
    keyed("uuids", drawn(lambda rng: [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(GROUPS)])),
    keyed("long-prefix", drawn(lambda _: [f"{'catalogue/department/section/' * 3}{i}" for i in range(GROUPS // 10)])),
    keyed("timestamps", drawn(lambda _: np.datetime64("2024-01-01", "us") + np.arange(GROUPS) * np.timedelta64(1, "m"))),
    keyed("mixed-floats", dense(1000), lambda rng, rows: rng.normal(size=rows) * 10.0 ** rng.uniform(-6, 9, rows)),
    Shape(
        "h2o",
        lambda _, rows: h2o.make_table(rows),
        [
            count_distinct("count(DISTINCT) by key", ["id4"], "id6"),
            count_distinct("count(DISTINCT) of text", [], "id3"),
            dataclasses.replace(h2o.BY_NAME["q4"], name="1% filter", where="v3 < 1", predicate=lambda col: col("v3") < 1),
        ],
    ),
    Shape("lineitem", lineitem, [TPCH_Q1]),
]


def whole_column(function: str) -> Question:
    return Question(function, [], [f"{function}(v) AS v"], lambda pl: [getattr(pl, function)("v")], [("v", function)])


UNGROUPED = Shape(
    "floats", lambda rng, rows: pa.table({"v": rng.normal(size=rows)}), [whole_column(f) for f in ("sum", "min", "max")]
)


def every_binade(rng: np.random.Generator, rows: int) -> Any:
    return np.ldexp(rng.uniform(-1, 1, rows), rng.integers(-1074, 1000, rows))


def colliding(groups: int) -> Callable[[np.random.Generator, int], Any]:
    """Keys that multiplying by the golden ratio, the usual fixed hash, sends to one slot of any table."""
    inverse = pow(0x9E3779B97F4A7C15, -1, 2**64)
    return drawn(lambda _: np.array([i * inverse % 2**64 for i in range(groups)], np.uint64).view(np.int64))


def cliffs(groups: int) -> list[tuple[Shape, Shape]]:
    """Pairs of a hostile table and its ordinary counterpart."""
    ids, floats = keyed(f"sparse-{groups}", sparse(groups)), keyed(f"dense-{groups}", dense(groups))
    return [
        (keyed(f"colliding-keys-{groups}", colliding(groups)), ids),
        (keyed(f"equal-low-bits-{groups}", drawn(lambda _: np.arange(groups) << 44)), ids),
        (keyed(f"every-binade-{groups}", dense(groups), every_binade), floats),
    ]
