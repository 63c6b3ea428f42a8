"""The 48 points of a frame, and why some have no value."""

from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from magcat.oval.curves import MLTS

SHAPE = (2, MLTS)
"""Poleward then equatorward, at each hour of MLT."""
LEAST_SNR = 5
AGREEMENT = 2
"""Degrees within which the two methods count as agreeing."""

Method = Literal["profile", "msrm"]


class Reason(IntEnum):
    """Why a point has no latitude."""

    OK = 0
    BAD_FRAME = 1
    NOT_SEEN = 2
    FAINT = 3
    EDGE_OF_VIEW = 4
    NO_FIT = 5
    UNCERTAIN = 6
    ISOLATED = 7


class Check(IntEnum):
    """What the other method says of a point."""

    UNCHECKED = 0
    AGREES = 1
    DISAGREES = 2


class Band(NamedTuple):
    """What one method makes of each sector, before it is screened."""

    edges: np.ndarray
    """Degrees, in `SHAPE`. NaN where the method came to no answer."""
    core: np.ndarray
    """Where the light has fallen to half its peak, on either side."""
    error: np.ndarray
    """The part of their uncertainty that the method itself can tell."""
    snr: np.ndarray


class Points(NamedTuple):
    latitude: np.ndarray
    uncertainty: np.ndarray
    snr: np.ndarray
    reason: np.ndarray
    check: np.ndarray

    @classmethod
    def missing(cls, reason: Reason) -> Points:
        nothing = np.full(SHAPE, np.nan, np.float32)
        codes = (np.full(SHAPE, code, np.uint8) for code in (reason, Check.UNCHECKED))
        return cls(nothing, nothing, nothing, *codes)
