"""The demo: a small synthetic mission, and the shipped recipe that makes both catalogs from it."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from magcat.errors import MagcatError
from magcat.files import publishing
from magcat.files.disk import sync
from magcat.recipe import run, shipped_recipe
from magcat.runtime import Workers, step
lazy from magcat.simulate import write_mission
lazy from magcat.store.dataset import intervals
lazy from magcat.store.dataset import open as open_dataset

_MARKER = "SYNTHETIC-magcat-demo.txt"
_NOTICE = """\
Everything here is SYNTHETIC: `magcat demo` made it, and no instrument measured it.
The folder is safe to delete.
"""
_DRAFT_PREFIX = ".mission-draft-"
_DEFAULT_WORKERS = 2
_HEAD_ROWS = 5
_SHOWN_COLUMNS = ["start", "stop", "population", "region", "description"]
_SHOWN_MLTS = (0, 12)


@dataclass(frozen=True)
class Demo:
    recipe: Path
    report: Path
    region_catalog: Path
    oval_catalog: Path
    joined_catalog: Path
    region_head: str
    oval_head: str
    synthetic: bool = True

    def __str__(self) -> str:
        return "\n".join(
            [
                f"\nRegion catalog (synthetic), first intervals:\n{self.region_head}",
                f"\nOval catalog (synthetic), degrees of magnetic latitude:\n{self.oval_head}",
                "\nAll of this is synthetic: no instrument measured it.",
                f"  report          {self.report}  (open it in a browser)",
                f"  region catalog  {self.region_catalog}  (with intervals.csv)",
                f"  oval catalog    {self.oval_catalog}",
                f"  joined catalog  {self.joined_catalog}  (for `magcat query`)",
                f"  recipe          {self.recipe}",
                f"In Python: magcat.open({str(self.oval_catalog)!r})",
            ]
        )


@step
def demo(folder: Path = Path("magcat-demo"), *, workers: Workers = None) -> Demo:
    """Make both catalogs and a report from a small synthetic mission, on a local Dask cluster.

    Parameters
    ----------
    folder
        A new or empty folder, or that of an earlier demo, whose finished work is kept.
    workers
        The size of the cluster; 2 unless given.
    """
    _claim(folder)
    _write_mission_once(folder / "mission")
    recipe = folder / "demo.toml"
    if not recipe.exists():  # one that the user has edited stays
        with publishing(recipe) as draft:
            shutil.copyfile(shipped_recipe("demo"), draft)
    run(recipe, workers=workers or _DEFAULT_WORKERS)
    regions, oval = folder / "catalogs/regions", folder / "catalogs/oval"
    heads = _region_head(regions), _oval_head(oval)
    return Demo(recipe, folder / "report.html", regions, oval, folder / "catalogs/joined", *heads)


def _claim(folder: Path) -> None:
    """The marker is the first thing written, so a demo cut short at any point is still known."""
    if (folder / _MARKER).is_file():
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise MagcatError(f"{folder}: holds something other than a demo; name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).write_text(_NOTICE)


def _write_mission_once(mission: Path) -> None:
    """The mission appears whole or not at all, so that no file cut short is ever ingested."""
    if not mission.is_dir():
        print(f"Writing a synthetic mission to {mission}", file=sys.stderr)
        draft = mission.with_name(_DRAFT_PREFIX + uuid4().hex)
        try:
            write_mission(draft)
            for path in draft.rglob("*"):
                sync(path)
            draft.rename(mission)
        except OSError:
            if not mission.is_dir():  # else another run came first, with the same mission
                raise
    for leftover in mission.parent.glob(f"{_DRAFT_PREFIX}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def _region_head(catalog: Path) -> str:
    head = intervals(catalog)[_SHOWN_COLUMNS].head(_HEAD_ROWS)
    for name in ("start", "stop"):
        head[name] = head[name].dt.strftime("%Y-%m-%d %H:%M:%S")
    return head.to_string(index=False)


def _oval_head(catalog: Path) -> str:
    rows = open_dataset(catalog).isel(time=slice(_HEAD_ROWS)).sel(mlt=list(_SHOWN_MLTS))
    head = rows[["poleward", "equatorward"]].to_dataframe().unstack("mlt")
    head.columns = [f"{boundary}, {mlt:g} MLT" for boundary, mlt in head.columns]
    return head.reset_index().to_string(index=False, float_format="%.1f")
