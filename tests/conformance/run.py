#!/usr/bin/env python3
"""Runs the sumac conformance cases against a sumac binary. Needs only pyarrow."""
import argparse
import json
import math
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

try:
    import pyarrow as pa
except ImportError:
    sys.exit("run.py needs pyarrow: start it with a Python that has it")

NOT_ON_GPU = 3
TIMEOUT_S = 120
GO_CRASH = re.compile(r"^(panic: |fatal error: |goroutine \d+ .*\]:$)", re.M)
PARTS = ("core", "query", "tensor")
STRINGS = (pa.string(), pa.large_string(), pa.string_view())

Case = dict[str, Any]


def read(path: str) -> pa.Table:
    with open(path, "rb") as f:
        table = pa.ipc.open_file(pa.py_buffer(f.read())).read_all()
    table.validate(full=True)
    return table


def is_list(t: pa.DataType) -> bool:
    return pa.types.is_list(t) or pa.types.is_large_list(t) or pa.types.is_fixed_size_list(t)


def type_name(t: pa.DataType, parquet: bool) -> str:
    """Everything about a type that must match."""
    if isinstance(t, pa.FixedShapeTensorType):
        order = list(t.permutation or [])
        permuted = f", permutation {order}" if order != sorted(order) else ""
        return f"fixed_shape_tensor<{t.value_type}, shape {list(t.shape)}{permuted}>"
    if pa.types.is_fixed_size_list(t):
        return f"fixed_size_list<{type_name(t.value_type, parquet)}>[{t.list_size}]"
    if is_list(t):
        return f"{'large_' * pa.types.is_large_list(t)}list<{type_name(t.value_type, parquet)}>"
    return "string" if parquet and t in STRINGS else str(t)  # Parquet has only one string type


def values(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Lossless Python values: temporal types as their raw integers, lists and tensors as flat lists."""
    t = array.type
    if isinstance(array, pa.ChunkedArray):
        return [v for chunk in array.chunks for v in values(chunk)]
    if isinstance(t, pa.FixedShapeTensorType):
        return values(array.storage)
    if is_list(t):
        return [values(row.values) if row.is_valid else None for row in array]
    if pa.types.is_float16(t):
        return [None if b is None else struct.unpack("<e", struct.pack("<H", b))[0]
                for b in array.view(pa.uint16()).to_pylist()]
    if pa.types.is_temporal(t):
        return array.view(pa.int32() if t.bit_width == 32 else pa.int64()).to_pylist()
    return array.to_pylist()


def exact(v: Any) -> tuple[Any, ...]:
    """A sortable form that is equal only for identical bits, or for two NaNs."""
    if v is None:
        return (0,)
    if isinstance(v, float):
        return (2,) if v != v else (1, v, math.copysign(1, v))
    return (1, v)


def same(got: Any, want: Any, tolerance: float | None) -> bool:
    if exact(got) == exact(want):
        return True
    if not tolerance or got is None or want is None or not math.isfinite(want):
        return False
    return abs(got - want) <= tolerance * abs(want)


def mismatches(name: str, got: Any, want: Any, tolerance: float | None) -> Iterator[str]:
    if isinstance(got, list) and isinstance(want, list):
        if len(got) != len(want):
            yield f"{name} has {len(got)} elements, want {len(want)}"
        else:
            for i, (a, b) in enumerate(zip(got, want)):
                yield from mismatches(f"{name}[{i}]", a, b, tolerance)
    elif not same(got, want, tolerance):
        yield f"{name} is {got!r:.60}, want {want!r:.60}"


def differences(case: Case, got: pa.Table, want: pa.Table) -> Iterator[str]:
    """Yields one line for each way in which the result differs."""
    if got.column_names != want.column_names:
        yield f"columns are {got.column_names}, want {want.column_names}"
        return
    parquet = case["input"].endswith(".parquet")
    types = [[type_name(f.type, parquet) for f in t.schema] for t in (got, want)]
    wrong = [f"{name} has type {g}, want {w}" for name, g, w in zip(want.column_names, *types) if g != w]
    if got.num_rows != want.num_rows:
        wrong.append(f"{got.num_rows} rows, want {want.num_rows}")
    if wrong:
        yield from wrong
        return
    keys = case.get("keys", 0) if "sql" in case else len(case["by"])
    sides = [list(zip(*map(values, t.columns))) for t in (got, want)]
    if not (case.get("order") or case.get("ordered")):
        for rows in sides:
            rows.sort(key=lambda row: [exact(v) for v in row[:keys]])
    columns = [(n, case.get("tolerance", {}).get(n)) for n in want.column_names]
    for i, (g, w) in enumerate(zip(*sides)):
        for (name, tolerance), a, b in zip(columns, g, w):
            for line in mismatches(name, a, b, tolerance):
                place = f"key {list(w[:keys])!r:.60}" if keys else f"row {i}"
                yield f"{place}: {line}"


def arguments(case: Case, source: str) -> list[str]:
    if "sql" in case:
        return ["sql", case["sql"].replace("{input}", source.replace("'", "''"))]
    args = ["groupby", source]
    if case["by"]:
        args += ["--by", ",".join(case["by"])]
    for agg in case["agg"]:
        args += ["--agg", agg]
    for field, flag in (("where", "--where"), ("order", "--order-by"), ("limit", "--limit")):
        if field in case:
            args += [flag, str(case[field])]
    return args


def run_case(sumac: str, backend: str, folder: str, case: Case, out: str) -> str | int | None:
    """Returns None for a pass, NOT_ON_GPU, or a description of the failure."""
    if "valid" in case:
        result = run_case(sumac, backend, folder, {"input": case["input"], "sql": case["valid"]}, out + ".valid.arrow")
        if result is not None:
            return result if result == NOT_ON_GPU else f"the valid query failed: {result}"
    source = os.path.join(folder, case["input"])
    args = arguments(case, source)
    cmd = [sumac, *args, "--backend", backend, "-o", out]
    try:
        p = subprocess.run(cmd, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        return f"no answer within {TIMEOUT_S} s"
    except OSError as e:
        return f"cannot start sumac: {e}"
    stderr = p.stderr.decode(errors="replace").strip()
    outcome = f"exit {p.returncode}: {' '.join(stderr.split()):.200}"
    if p.returncode < 0 or GO_CRASH.search(stderr):
        return "crashed, " + outcome
    if p.returncode == NOT_ON_GPU and backend == "gpu" and case.get("gpu") == "required":
        return "the GPU must run this case, " + outcome
    if p.returncode == NOT_ON_GPU:
        return NOT_ON_GPU if backend == "gpu" else "status 3 is only for --backend gpu, " + outcome
    if "error" in case:
        message = stderr.replace(args[1], "").replace(source, "").replace(out, "")  # an echoed query or path is no diagnosis
        words = [case["error"]] if isinstance(case["error"], str) else case["error"]
        if p.returncode and message and all(w.lower() in message.lower() for w in words):
            return None
        return f"want an error mentioning {case['error']!r}, got {outcome}"
    if p.returncode:
        return outcome
    try:
        got = read(out)
    except (OSError, pa.ArrowException) as e:
        return f"output is not a valid Arrow IPC file: {e!s:.200}"
    if "expect" not in case:
        return None
    found = list(differences(case, got, read(os.path.join(folder, case["expect"]))))
    if found:
        return "; ".join(found[:2]) + (f" (and {len(found) - 2} more)" if len(found) > 2 else "")
    return None


def main() -> int:
    ap = argparse.ArgumentParser(description=__doc__)
    ap.add_argument("--sumac", required=True, metavar="BIN")
    ap.add_argument("--backend", default="auto", choices=["cpu", "gpu", "auto"])
    ap.add_argument("--part", default=",".join(PARTS), metavar="A,B", help="run these parts (default: %(default)s)")
    ap.add_argument("--only", default="", metavar="SUBSTR", help="run the cases whose name contains this")
    ap.add_argument("folder", nargs="?", metavar="CASE_DIR", default=os.path.dirname(os.path.abspath(__file__)))
    args = ap.parse_args()
    parts = args.part.split(",")
    if not set(parts) <= set(PARTS):
        ap.error(f"--part takes {', '.join(PARTS)}, not {args.part!r}")
    sumac = os.path.abspath(args.sumac) if os.path.isfile(args.sumac) else shutil.which(args.sumac)
    if not sumac:
        ap.error(f"no such program: {args.sumac}")
    folder = os.path.abspath(args.folder)
    with open(os.path.join(folder, "cases.jsonl"), encoding="utf-8") as f:
        cases = [json.loads(line) for line in f if line.strip()]

    passed = failed = not_on_gpu = 0
    with tempfile.TemporaryDirectory() as tmp:
        for i, case in enumerate(c for c in cases if c["part"] in parts and args.only in c["name"]):
            result = run_case(sumac, args.backend, folder, case, os.path.join(tmp, f"out{i}.arrow"))
            if result is None:
                passed += 1
            elif result == NOT_ON_GPU:
                not_on_gpu += 1
            else:
                failed += 1
                print(f"FAIL {case['name']}: {result}", flush=True)
    if not passed + failed:
        print("no case ran")
    print(f"{passed} passed, {failed} failed, {not_on_gpu} not on gpu")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
