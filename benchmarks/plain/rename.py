"""Rename one population in a catalog's two tables, with pandas.

python rename.py CATALOG NUMBER NAME OUT
"""

import sys
from pathlib import Path

import pandas as pd

catalog, number, name, out = sys.argv[1:]
Path(out).mkdir()
for table in ("intervals", "timeline"):
    rows = pd.read_parquet(f"{catalog}/{table}.parquet")
    rows.loc[rows.population == int(number), "region"] = name
    rows.to_parquet(f"{out}/{table}.parquet")
    rows.to_csv(f"{out}/{table}.csv", index=False)
