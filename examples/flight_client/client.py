"""Uploads a Parquet file of flights to `sumac serve` once, and asks it several questions. Needs only pyarrow.

    sumac serve &
    python examples/flight_client/client.py testdata/flights.parquet

If the server has a token, set SUMAC_TOKEN.
"""

import argparse
import os

import pyarrow.parquet as pq
from pyarrow import flight

QUESTIONS = [
    "SELECT carrier, count(*) AS flights, mean(arr_delay) AS delay FROM flights GROUP BY carrier ORDER BY flights DESC LIMIT 3",
    "SELECT origin, median(distance) AS miles FROM flights GROUP BY origin ORDER BY origin",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--server", default="grpc://127.0.0.1:8815")
    args = parser.parse_args()
    token = os.environ.get("SUMAC_TOKEN")
    options = flight.FlightCallOptions(headers=[(b"authorization", f"Bearer {token}".encode())] if token else [])

    with flight.connect(args.server) as client:
        file = pq.ParquetFile(args.file)
        writer, _ = client.do_put(flight.FlightDescriptor.for_path("flights"), file.schema_arrow, options)
        for batch in file.iter_batches():
            writer.write_batch(batch)
        writer.close()  # the table exists once this returns

        for sql in QUESTIONS:
            print(sql)
            for row in client.do_get(flight.Ticket(sql), options).read_all().to_pylist():
                print("   ", row)

        (explanation,) = client.do_action(flight.Action("explain", QUESTIONS[0].encode()), options)
        print(explanation.body.to_pybytes().decode())


if __name__ == "__main__":
    main()
