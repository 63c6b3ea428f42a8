"""What the plain oval scripts share: reading stores with xarray, and features with pandas."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

GROUPS = [["bx", "by", "bz"], ["ae", "al", "au"], ["speed"], ["density"], ["pc"], ["dst"]]
REMEMBERED = ["bz", "merging", "coupling", "ae", "al", "au", "pc", "dst"]
NAMES = [name for group in GROUPS for name in group]


def open_parts(listing):
    paths = Path(listing).read_text().split("\n")
    return xr.concat([xr.open_zarr(path, consolidated=False) for path in paths], "time")


def read_frames(listing):
    """A row for each frame: 24 poleward latitudes, then 24 equatorward."""
    data = open_parts(listing)
    return pd.DataFrame(np.hstack([data.poleward, data.equatorward]), data.time).dropna(how="all")


def driver_table(omni):
    transverse = np.hypot(omni.by, omni.bz)
    merging = transverse ** (2 / 3) * ((1 - omni.bz / transverse.clip(1e-3)) / 2) ** (4 / 3)
    now = pd.DataFrame(
        {
            **{name: np.arcsinh(omni[name] / 5) for name in GROUPS[0]},
            "southward": omni.bz.clip(upper=0),
            "strength": np.log1p(np.hypot(omni.bx, transverse)),
            "merging": np.sqrt(merging),
            "coupling": np.sqrt(merging * (omni.speed / 400) ** (4 / 3)),
            "speed": np.arcsinh(omni.speed / 100),
            "density": np.arcsinh(omni.density / 0.5),
            "pressure": np.arcsinh(omni.density * (omni.speed / 200) ** 2),
            **{name: np.arcsinh(omni[name] / 100) for name in GROUPS[1]},
            "linear_al": omni.al / 100,
            "pc": np.arcsinh(omni.pc),
            "dst": np.arcsinh(omni.dst / 30),
        }
    )
    before = now.shift(1).fillna(now)
    blocks = [now, now - before, now.rolling(6, 1).mean()]
    blocks += [now.shift(2).fillna(before)[REMEMBERED], now.rolling(24, 1).mean()[REMEMBERED]]
    return np.hstack([block.where(now.notna()) for block in blocks])
