"""Streams each conformance case through DoExchange. It must give the expected answer, and the bits that the file does."""

from __future__ import annotations

import json
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import flight
from server import exchange, serve

SUMAC = os.path.abspath(os.environ["SUMAC"])
FOLDER = pathlib.Path(__file__).resolve().parents[1] / "conformance"
sys.path.append(str(FOLDER))
import run as conformance  # noqa: E402


def sql_of(case: dict[str, Any]) -> str:
    if "sql" in case:
        return case["sql"].replace("'{input}'", "input")
    sql = f"SELECT {', '.join(case['by'] + case['agg'])} FROM input"
    parts = {"WHERE": case.get("where"), "GROUP BY": ", ".join(map(str, range(1, len(case["by"]) + 1)))}
    parts |= {"ORDER BY": case.get("order"), "LIMIT": str(case.get("limit", ""))}
    return sql + "".join(f" {keyword} {text}" for keyword, text in parts.items() if text)


def batches_of(file: pathlib.Path) -> tuple[pa.Schema, list[pa.RecordBatch]]:
    if file.suffix == ".parquet":
        table = pq.read_table(file)
    else:
        table = (pa.ipc.open_stream if file.suffix == ".arrows" else pa.ipc.open_file)(file).read_all()
    return table.schema, table.to_batches()


class Conformance(unittest.TestCase):
    def test_exchange(self) -> None:
        cases = [json.loads(line) for line in (FOLDER / "cases.jsonl").read_text().splitlines() if line.strip()]
        self.assertGreater(len(cases), 100)
        self.out = os.path.join(self.enterContext(tempfile.TemporaryDirectory()), "out.arrow")
        with serve(SUMAC) as server, flight.connect(server.location) as client:
            for case in cases:
                with self.subTest(case["name"]):
                    self.check(client, case)

    def check(self, client: Any, case: dict[str, Any]) -> None:
        file, sql = FOLDER / case["input"], sql_of(case)
        if "error" in case:
            with self.assertRaises(pa.ArrowInvalid) as caught:
                exchange(client, sql, *batches_of(file))
            for word in [case["error"]] if isinstance(case["error"], str) else case["error"]:
                self.assertIn(word.lower(), str(caught.exception).replace(sql, "").lower())
            return
        got = exchange(client, sql, *batches_of(file))
        got.validate(full=True)
        self.assertEqual(list(conformance.differences(case, got, conformance.read(str(FOLDER / case["expect"])))), [])
        # Where the case allows an error, the two routes must still agree exactly. A float product alone need not.
        if case.get("tolerance"):
            subprocess.run([SUMAC, *conformance.arguments(case, str(file)), "-o", self.out], check=True)
            strict = case if "prod" in sql.lower() else case | {"tolerance": {}}
            self.assertEqual(list(conformance.differences(strict, got, conformance.read(self.out))), [])
