"""What a query gives back."""

import json
from collections.abc import Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, InstanceOf, PrivateAttr, field_serializer
lazy import xarray as xr

from magcat.errors import MagcatError
from magcat.export.writing import Exported
from magcat.files import Location, locate
from magcat.store import Snapshot
lazy from magcat.analysis.distributions import pull

_ROWS_SHOWN = 40


class Answer(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True, frozen=True)

    title: str
    synthetic: bool
    asked: list[str]
    """The populations and limits, in words."""
    noun: str
    intervals: pd.DataFrame
    """A row for each interval or transition. `attrs` has the units, provenance and credit."""
    written: InstanceOf[Exported] | None
    warnings: list[str]
    _catalogs: Sequence[Snapshot] = PrivateAttr(())

    def distributions(
        self,
        catalog: str | PathLike[str] | Location | None = None,
        *,
        moved: str | PathLike[str] | Location | None = None,
    ) -> xr.Dataset:
        """The distributions in the intervals, with their labels and conditions, as Dask arrays.

        Parameters
        ----------
        catalog
            Whose distributions, if the query was of several catalogs.
        moved
            The store of distributions, if it is no longer where `classify` found it.
        """
        choices = {each.root: each for each in self._catalogs}
        chosen = list(choices) if catalog is None else [locate(catalog).resolve()]
        if len(chosen) > 1 or chosen[0] not in choices:
            raise MagcatError(f"name one of the catalogs: {', '.join(map(str, choices))}")
        starts, stops = (
            self.intervals[end].astype("int64").to_numpy() for end in ("start", "stop")
        )
        return pull(choices[chosen[0]], starts, stops, None if moved is None else locate(moved))

    @field_serializer("intervals")
    def _as_rows(self, frame: pd.DataFrame) -> Any:
        rows = json.loads(frame.to_json(orient="records", date_format="iso", date_unit="ns"))
        for name in frame.select_dtypes("floating"):  # pandas has kept only ten decimals
            for row, value in zip(rows, frame[name].to_numpy(), strict=True):
                row[name] = float(str(value)) if np.isfinite(value) else None
        return rows

    @field_serializer("written")
    def _as_files(self, written: Exported | None) -> list[str]:
        return [str(file) for file in written.files] if written else []

    def __str__(self) -> str:
        frame = self.intervals
        head = f"{self.title}: {len(frame):,} {self.noun}{'s' * (len(frame) != 1)}"
        if "duration" in frame:
            head += f", {frame['duration'].sum() / 3600:,.2f} hours in all"
        lines = [head, *(f"  {line}" for line in self.asked)]
        lines += [f"  warning: {warning}" for warning in self.warnings]
        if self.written:
            lines.append(str(self.written))
        elif len(frame):
            lines.append(_printed(frame.head(_ROWS_SHOWN)))
            if (more := len(frame) - _ROWS_SHOWN) > 0:
                lines.append(f"… and {more:,} more; --to FILE or --json gives all")
        return "\n".join(lines)

    __repr__ = __str__


def _printed(frame: pd.DataFrame) -> str:
    def cell(name: str, value: Any) -> str:
        if pd.isna(value):
            return "-"
        if isinstance(value, pd.Timestamp):
            return f"{value:%Y-%m-%d %H:%M:%S}"
        if name.endswith("duration"):
            return f"{value:.0f}s"
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    cells = {name: [cell(name, x) for x in frame[name].tolist()] for name in frame.columns}
    return pd.DataFrame(cells).to_string(index=False)
