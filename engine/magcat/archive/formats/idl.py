"""IDL save files that hold the `imageinfo` structure of the fuview program."""

import struct
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import numpy as np
from scipy.io import readsav

from magcat.archive.formats import clocks
from magcat.archive.formats.document import Columns, Declaration
from magcat.errors import MagcatError

_MOST_BYTES = 256 * 2**20
_RECORD = struct.Struct(">iII")
_END = 6
_COMPRESSED, _RECORD_HEAD_BYTES = b"SR\0\6", 16
_TOO_LARGE = "it is larger, unpacked, than the limit of 256 MiB for an IDL save file"


class SaveFile:
    """A document whose records are the structure's elements, and whose variables are its tags."""

    def __init__(self, stream: IO[bytes], path: Path | None) -> None:
        """`path` is where the same bytes lie on disk, if they do."""
        frames = _imageinfo(stream, path)
        self._columns = {
            name: frames[name]
            for name in frames.dtype.names or ()
            if np.asarray(frames[name][0]).dtype.kind in "iuf"
        }
        stamps = np.stack(list(self._columns.pop("TIME", [()])))
        if stamps.shape != (len(frames), 2) or "INST_ID" not in (frames.dtype.names or ()):
            raise MagcatError("its imageinfo lacks the INST_ID or TIME that fuview writes")
        year, day = np.divmod(stamps[:, 0], 1000)
        self._time = clocks.from_parts({"year": year, "day": day, "second": stamps[:, 1] / 1e3}, 0)
        cameras = {bytes(name).decode("latin-1").strip() for name in frames["INST_ID"]}
        span = np.array([self._time.min(), self._time.max() + 1], "datetime64[ns]")
        self.metadata = {
            "LOGICAL_SOURCE": f"fuview_{'+'.join(sorted(cameras))}",
            "FILE_TIME_SPAN": "/".join(map(str, span)),
        }
        self.variables = {"TIME": Declaration("TIME", "time")} | {
            name: Declaration(name, shape=np.shape(values[0]))
            for name, values in self._columns.items()
        }

    def constant(self, name: str) -> np.ndarray:
        return np.asarray(self._columns[name][0])

    def records(self, names: Sequence[str], shift: int) -> Iterator[Columns]:
        yield {
            name: self._time + shift if name == "TIME" else np.stack(list(self._columns[name]))
            for name in names
        }


def _imageinfo(stream: IO[bytes], path: Path | None) -> np.ndarray:
    content = stream.read(_MOST_BYTES + 1)
    if len(content) > _MOST_BYTES:
        raise MagcatError(_TOO_LARGE)
    _check_links(content)
    with ExitStack() as exits, warnings.catch_warnings(action="ignore"):
        if path is None:
            path = Path(exits.enter_context(TemporaryDirectory(prefix="magcat-")), "plain.sav")
            path.write_bytes(content)
        try:
            saved = readsav(str(path))
        except Exception as error:  # SciPy raises every kind, and Exception itself
            raise MagcatError(f"damaged: not a valid IDL save file ({error})") from error
    if not isinstance(saved.get("imageinfo"), np.recarray):
        raise MagcatError(
            f"it is an IDL save file of {', '.join(saved) or 'nothing'}, not of fuview's imageinfo"
        )
    return saved["imageinfo"].ravel()


def _check_links(content: bytes) -> None:
    """SciPy would follow a wrong link to the next record for ever, and unpack any amount."""
    place, room = 4, _MOST_BYTES
    while place + _RECORD.size <= len(content):
        kind, low, high = _RECORD.unpack_from(content, place)
        if kind == _END:
            return
        if (following := low + (high << 32)) <= place:
            raise MagcatError(f"damaged at byte {place:,}")
        if content.startswith(_COMPRESSED):
            with suppress(zlib.error):  # SciPy meets it too
                packed = content[place + _RECORD_HEAD_BYTES : following]
                room -= len(zlib.decompressobj().decompress(packed, room + 1))
            if room < 0:
                raise MagcatError(_TOO_LARGE)
        place = following
    raise MagcatError(f"cut short: it ends at byte {len(content):,}, before its end mark")
