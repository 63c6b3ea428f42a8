"""What every format gives: a header, and then records."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

BATCH_BYTES = 16 * 2**20

Columns = dict[str, np.ndarray]
"""Consecutive records by the file's own variable names, in arrays that the receiver may change."""


@dataclass(frozen=True)
class Declaration:
    """What a file says about one of its variables."""

    name: str
    kind: str = "number"
    """Or `text`, which comes as bytes, or `time`. A time range is a time of shape (2,)."""
    shape: tuple[int, ...] = ()
    units: str = ""
    fill: float | None = None
    axes: tuple[str, ...] = ()
    """For each dimension the variable that labels it, or ""."""
    varies: bool = True
    pad: float | None = None
    """What stands in a record that was never written."""


class Document(Protocol):
    """An open file whose header has been read."""

    metadata: dict[str, str]
    """The first entry of each global attribute, by its name in capitals."""

    @property
    def variables(self) -> dict[str, Declaration]: ...

    def constant(self, name: str) -> np.ndarray:
        """The values of a variable that does not vary."""

    def records(self, names: Sequence[str], shift: int) -> Iterator[Columns]:
        """Variables that vary. Times come as in `clocks`, `shift` nanoseconds later."""
