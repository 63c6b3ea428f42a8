"""Look after a store with ordinary tools: upkeep.py info|verify|clean STORE [OUTPUT]

`info` and `verify` take a plain Zarr group with checksums, and `clean` a magcat store.
"""

import json
import shutil
import sys
import time
from pathlib import Path

task, store, *output = sys.argv[1], *map(Path, sys.argv[2:])
if task == "clean":
    live = {}
    for entry in sorted(store.glob("log/??????.json")):
        change = json.loads(entry.read_bytes())["entry"]["change"]
        live |= {each["span"]: each["name"] for each in change.get("add", [])}
    for path in set(store.glob("data/*")) - {store / "data" / name for name in live.values()}:
        if time.time() - path.stat().st_mtime > 7 * 86_400:
            shutil.rmtree(path)
    sys.exit()

import zarr  # noqa: E402

group = zarr.open_group(store, mode="r")
times = group["time"]
facts = {"records": times.shape[0], "first": int(times[0]), "last": int(times[-1])}
if task == "verify":
    facts["bytes"] = sum(array[:].nbytes for _, array in group.arrays())
output[0].write_text(json.dumps(facts))
