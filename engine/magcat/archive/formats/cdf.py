"""NASA's Common Data Format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pycdfpp

from magcat.archive.formats import clocks
from magcat.archive.formats.cdf_layout import Layout
from magcat.archive.formats.containers import Entry
from magcat.archive.formats.document import BATCH_BYTES, Columns, Declaration
from magcat.errors import MagcatError

_MOST_RECORD_BYTES = 16 * 2**20
_TIME_TYPES = {"CDF_EPOCH": "f8", "CDF_EPOCH16": "c16", "CDF_TIME_TT2000": "i8"}
_NUMBER_TYPES = {
    **{"CDF_BYTE": "i1", "CDF_FLOAT": "f4", "CDF_DOUBLE": "f8"},
    **{f"CDF_REAL{size}": f"f{size}" for size in (4, 8)},
    **{f"CDF_INT{size}": f"i{size}" for size in (1, 2, 4, 8)},
    **{f"CDF_UINT{size}": f"u{size}" for size in (1, 2, 4)},
}
_BYTE_ORDERS: dict[str, Any] = {
    **dict.fromkeys(["network", "SUN", "SGi", "IBMRS", "PPC", "HP", "NeXT", "ARM_BIG"], ">"),
    **dict.fromkeys(["decstation", "IBMPC", "ALPHAOSF1", "ARM_LITTLE"], "<"),
    **dict.fromkeys(["ALPHAVMSi", "IA64VMSi"], "<"),
}


@contextmanager
def open_cdf(entry: Entry) -> Iterator[Cdf]:
    """A packed file is first unpacked into a temporary one, since its records lie in any order."""
    with ExitStack() as stack:

        def spool(pieces: Iterable[bytes]) -> Path:
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="magcat-"))) / "plain.cdf"
            with copy.open("wb") as file:
                file.writelines(pieces)
            return copy

        def checked_layout(path: Path) -> Layout:
            layout = Layout(stack.enter_context(path.open("rb")), entry.allowance)
            layout.check_length()
            return layout

        path = entry.on_disk or spool(iter(lambda: entry.stream.read(2**20), b""))
        layout = checked_layout(path)
        if layout.is_compressed:
            layout.check_md5()
            path = spool(layout.inflated())
            layout = checked_layout(path)
        layout.check_links()
        with _library_errors():
            cdf = Cdf(pycdfpp.load(str(path.absolute())), layout)
        yield cdf


class Cdf:
    def __init__(self, cdf: pycdfpp.CDF, layout: Layout) -> None:
        self._cdf = cdf
        self._layout = layout
        self._encoding, self._is_row_major = cdf.encoding.name, cdf.majority.name == "row"
        self.metadata = {
            name.upper(): _as_text(entries[0] if len(entries) else "")
            for name, entries in cdf.attributes.items()
        }

    @cached_property
    def variables(self) -> dict[str, Declaration]:
        with _library_errors():
            return {name: _declare(name, variable) for name, variable in self._cdf.items()}

    def constant(self, name: str) -> np.ndarray:
        values = next(self._slices(name, 1), None)
        if values is None:
            raise MagcatError(f"{name} has no values")
        return values[0]

    def records(self, names: Sequence[str], shift: int) -> Iterator[Columns]:
        counts = {name: _records(self._cdf[name]) for name in names}
        if len(set(counts.values())) > 1:
            fewest, most = min(names, key=counts.__getitem__), max(names, key=counts.__getitem__)
            raise MagcatError(
                f"{fewest} has {counts[fewest]:,} records but {most} has {counts[most]:,}"
            )
        record_bytes = sum(_record_bytes(self._cdf[name]) for name in names)
        self._layout.check_md5()
        rows = min(max(BATCH_BYTES // max(record_bytes, 1), 1), 2**17)
        for arrays in zip(*(self._slices(name, rows) for name in names), strict=True):
            yield {
                name: _as_time(values, self._cdf[name].type.name, shift)
                for name, values in zip(names, arrays, strict=True)
            }

    def _slices(self, name: str, rows: int) -> Iterator[np.ndarray]:
        variable = self._cdf[name]
        shape, count = self.variables[name].shape, _records(variable)
        if not count:
            return
        if self._encoding not in _BYTE_ORDERS:
            raise MagcatError(f"its {self._encoding} numbers are not supported")
        dtype, size = _dtype(variable), _record_bytes(variable)
        if not 0 < size <= _MOST_RECORD_BYTES:
            raise MagcatError(f"a record of {name} has {size:,} bytes; the limit is 16 MiB")
        stored = dtype.newbyteorder(_BYTE_ORDERS[self._encoding])
        for block in _regroup(self._layout.values(name, size, count), rows * size, count * size):
            values = block.view(stored).astype(dtype, copy=False)
            if self._is_row_major:
                yield values.reshape(-1, *shape)
            else:
                yield values.reshape(-1, *shape[::-1]).transpose(0, *range(len(shape), 0, -1))


def _regroup(pieces: Iterator[bytes], size: int, total: int) -> Iterator[np.ndarray]:
    """The same bytes in blocks of `size`."""
    block, filled = np.empty(min(size, total), np.uint8), 0
    for piece in pieces:
        rest = np.frombuffer(piece, np.uint8)
        while len(rest):
            if filled == len(block):
                yield block
                total -= filled
                block, filled = np.empty(min(size, total), np.uint8), 0
            taken = rest[: len(block) - filled]
            block[filled : filled + len(taken)] = taken
            filled, rest = filled + len(taken), rest[len(taken) :]
    # Held back until now, when the last checksum has been seen.
    yield block


@contextmanager
def _library_errors() -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, IndexError, MemoryError, OverflowError, TypeError) as error:
        raise MagcatError(f"damaged: not a valid CDF ({error})") from error


def _declare(name: str, variable: pycdfpp.Variable) -> Declaration:
    attributes = {key.upper(): entry for key, entry in variable.attributes.items()}

    def text(key: str) -> str:
        return _as_text(attributes[key].value) if key in attributes else ""

    type_name, shape = variable.type.name, _shape(variable)
    is_number = type_name in _NUMBER_TYPES
    return Declaration(
        name,
        "time" if type_name in _TIME_TYPES else "number" if is_number else "text",
        () if shape == (1,) else shape,
        text("UNITS"),
        _as_number(text("FILLVAL").partition("/")[0]) if is_number else None,
        tuple(text(f"DEPEND_{axis + 1}") for axis in range(len(shape))),
        varies=not variable.is_nrv,
        pad=_pad(variable) if is_number else None,
    )


def _pad(variable: pycdfpp.Variable) -> float | None:
    """Old files pad with 0, and unsigned types with 254 or 65,534: all could be measured too."""
    pad = variable.pad_value
    return None if pad is None or 0 <= pad[0] < 2**16 else pad[0]


def _as_number(text: str) -> float | None:
    """Through text, since some writers give a number's fill as text."""
    with suppress(ValueError):
        return float(text)
    return None


def _as_text(entry: Any) -> str:
    """A pair of times comes out as a CEF writes a range."""
    text = "/".join(map(str, entry)) if isinstance(entry, list) else str(entry)
    return " ".join(text.split()).strip("\0 ")


def _as_time(values: np.ndarray, type_name: str, shift: int) -> np.ndarray:
    match type_name:
        case "CDF_EPOCH":
            return clocks.from_epoch(values, shift)
        case "CDF_EPOCH16":
            return clocks.from_epoch16(values.real, values.imag, shift)
        case "CDF_TIME_TT2000":
            return clocks.from_tt2000(values, shift)
    return values


def _is_text(variable: pycdfpp.Variable) -> bool:
    return variable.type.name in ("CDF_CHAR", "CDF_UCHAR")


def _shape(variable: pycdfpp.Variable) -> tuple[int, ...]:
    # The library counts the characters of a text as its last axis.
    return tuple(variable.shape[1 : -1 if _is_text(variable) else None])


def _dtype(variable: pycdfpp.Variable) -> np.dtype:
    if _is_text(variable):
        return np.dtype(f"S{variable.shape[-1]}")
    return np.dtype((_TIME_TYPES | _NUMBER_TYPES)[variable.type.name])


def _records(variable: pycdfpp.Variable) -> int:
    return variable.shape[0] if variable.shape else 0


def _record_bytes(variable: pycdfpp.Variable) -> int:
    return prod(_shape(variable)) * _dtype(variable).itemsize
