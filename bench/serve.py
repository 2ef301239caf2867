"""Times `sumac serve` on loopback against pyarrow Flight servers, all with pyarrow's client.

    python bench/serve.py [upload] [latency] [queries] [--rows 1e7] [--runs 5]

Each server is a process of its own, and the two take turns. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import concurrent.futures
import contextlib
import functools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from pyarrow import flight

import h2o
import harness
import peers


class Peer(flight.FlightServerBase):
    """Keeps the batches that it is sent. A ticket is "trivial", "load" to copy them into DuckDB, or SQL for DuckDB."""

    def __init__(self) -> None:
        super().__init__("grpc://127.0.0.1:0")
        self.trivial = pa.table({"one": [1]})
        # DuckDB's binding hangs when it is first used on one of gRPC's threads, so it gets a Python one.
        self.thread = concurrent.futures.ThreadPoolExecutor(1)

    def do_put(self, _context: Any, _descriptor: Any, reader: Any, _writer: Any) -> None:
        self.table = reader.read_all()

    def do_get(self, _context: Any, ticket: Any) -> Any:
        if ticket.ticket == b"load":
            self.duckdb = self.thread.submit(peers.DuckDB, self.table).result().con
        elif ticket.ticket != b"trivial":
            answer = self.thread.submit(lambda: self.duckdb.execute(ticket.ticket.decode()).to_arrow_table())
            return flight.RecordBatchStream(answer.result())
        return flight.RecordBatchStream(self.trivial)


@contextlib.contextmanager
def connected(*command: Any) -> Iterator[Any]:
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            with flight.connect(process.stderr.readline().removeprefix("listening on ").strip()) as client:
                yield client
        finally:
            process.terminate()


def put(client: Any, table: pa.Table, batch_rows: int = harness.BATCH_ROWS) -> None:
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("x"), table.schema)
    writer.write_table(table, batch_rows)
    writer.close()


def get(client: Any, ticket: str) -> pa.Table:
    return client.do_get(flight.Ticket(ticket)).read_all()


def in_turns(runs: int, *ways: Callable[[], object]) -> list[float]:
    """The median milliseconds of each way, after a round to warm up."""
    times: list[list[float]] = [[] for _ in ways]
    for _ in range(runs + 1):
        for way, taken in zip(ways, times):
            start = time.perf_counter()
            way()
            taken.append(1e3 * (time.perf_counter() - start))
    return [statistics.median(taken[1:]) for taken in times]


def upload(sumac: Any, peer: Any, table: pa.Table, runs: int) -> bool:
    harness.print_header("Upload, MB/s (target: 0.8x)", ["batch rows", "batch MB", "sumac", "pyarrow", "ratio"])
    ratios = []
    for rows in (1024, 16384, harness.BATCH_ROWS):
        ours, theirs = in_turns(runs, *(functools.partial(put, client, table, rows) for client in (sumac, peer)))
        ratios.append(theirs / ours)
        megabytes = table.nbytes / 1e6
        speeds = [1e3 * megabytes / ours, 1e3 * megabytes / theirs]
        harness.print_row([rows, f"{megabytes * rows / table.num_rows:.2f}", *speeds, f"{ratios[-1]:.2f}x"])
    return min(ratios) >= 0.8


def latency(sumac: Any, peer: Any, table: pa.Table, runs: int) -> bool:
    put(sumac, table.slice(0, 1000))
    sql = h2o.BY_NAME["q1"].sql()
    ours, theirs = in_turns(200 * runs, lambda: get(sumac, sql), lambda: get(peer, "trivial"))
    harness.print_header("Round trip, µs (target: under 3x)", ["sumac, q1 on 1,000 rows", "pyarrow, one stored row", "ratio"])
    harness.print_row([1e3 * ours, 1e3 * theirs, f"{ours / theirs:.2f}x"])
    return ours < 3 * theirs


def queries(sumac: Any, peer: Any, table: pa.Table, runs: int) -> bool:
    put(sumac, table)
    put(peer, table)
    get(peer, "load")
    harness.print_header("Queries on an uploaded table, ms (target: 1.5x)", ["query", "sumac", "pyarrow + DuckDB", "speed-up"])
    ratios = []
    for q in h2o.QUESTIONS[:5]:
        harness.check_answer(q.name, get(sumac, q.sql()), get(peer, q.sql()), len(q.keys))
        ours, theirs = in_turns(runs, *(functools.partial(get, client, q.sql()) for client in (sumac, peer)))
        ratios.append(theirs / ours)
        harness.print_row([q.name, ours, theirs, f"{ratios[-1]:.2f}x"])
    mean = harness.geometric_mean(ratios)
    harness.print_row(["geometric mean", "", "", f"{mean:.2f}x"])
    return mean >= 1.5


PARTS = {part.__name__: part for part in (upload, latency, queries)}


def compare(parts: Sequence[str], rows: int, runs: int) -> list[str]:
    """Returns the parts that miss their target."""
    table = harness.read_table(h2o.data(rows, "utf8"))
    with (
        connected(harness.build("./cmd/sumac"), "serve", "--listen", "127.0.0.1:0", "--log-level", "error") as sumac,
        connected(sys.executable, __file__, "--be-peer") as peer,
    ):
        return [name for name in parts if not PARTS[name](sumac, peer, table, runs)]


def main() -> None:
    os.environ.setdefault("ACERO_ALIGNMENT_HANDLING", "ignore")  # pyarrow warns of every buffer that Flight gives it
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--rows", type=float, default=1e7)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--be-peer", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.be_peer:
        server = Peer()
        print(f"listening on grpc://127.0.0.1:{server.port}", file=sys.stderr, flush=True)
        server.serve()
    elif not set(args.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    elif missed := compare(args.parts or list(PARTS), int(args.rows), args.runs):
        sys.exit(f"missed the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
