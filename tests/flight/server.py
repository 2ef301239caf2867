"""Runs the real `sumac serve` on loopback, for the tests beside this file."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import subprocess
import threading
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import flight


@dataclasses.dataclass
class Server:
    process: subprocess.Popen[str]
    location: str
    # What it wrote after its first line; complete once it has stopped.
    log: list[str]


@contextlib.contextmanager
def serve(sumac: str, *args: Any, token: str = "") -> Iterator[Server]:
    """On the way out, stops the server with SIGTERM and checks that it ends well."""
    command = [sumac, "serve", "--listen", "127.0.0.1:0", *map(str, args)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"SUMAC_TOKEN": token}) as process:
        assert process.stderr
        first = process.stderr.readline()
        server = Server(process, first.removeprefix("listening on ").strip(), [])
        logger = threading.Thread(target=server.log.extend, args=[process.stderr])
        logger.start()
        try:
            assert first.startswith("listening on grpc"), first
            yield server
        finally:
            if not any("draining" in line for line in server.log):  # a second signal would not wait
                process.terminate()
            logger.join()
        assert process.wait() == 0, "".join(server.log)


def exchange(client: Any, command: str, schema: pa.Schema, batches: Any) -> pa.Table:
    writer, reader = client.do_exchange(flight.FlightDescriptor.for_command(command))
    with writer:
        writer.begin(schema)
        for batch in batches:
            writer.write_batch(batch)
        writer.done_writing()
        return reader.read_all()
