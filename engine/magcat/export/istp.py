"""One day's records as a CDF file that follows the ISTP guidelines."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from cdflib import cdfepoch
from cdflib.cdfwrite import CDF

from magcat.export.about import MAKER, About, Attrs
from magcat.export.columns import identifiers
from magcat.store import Batch, Coordinate
from magcat.times import DAY

Axes = dict[str, tuple[tuple[str, Coordinate], ...]]
"""For each array, the name and the values of its dimensions after time."""

_FLOAT_FILL, _FLOAT_LIMIT = -1e31, 1e30
_LONGEST_CATDESC, _LONGEST_FIELDNAM, _LONGEST_LABLAXIS = 120, 50, 20
_INSTRUMENTS = {
    **dict.fromkeys(["region_catalog", "distributions", "moments"], "Particles (space)"),
    **dict.fromkeys(["images", "boundaries"], "Imaging and Remote Sensing (ITM/Earth)"),
    **dict.fromkeys(["oval_catalog", "omni"], "Activity Indices"),
    "field": "Magnetic Fields (space)",
    "potential": "Electric Fields (space)",
    "position": "Ephemeris/Attitude/Ancillary",
}


class _Variable(NamedTuple):
    spec: dict[str, Any]
    attrs: Attrs
    data: bytes | np.ndarray


def write_day(path: Path, records: Batch, axes: Axes, about: About) -> None:
    """`path` ends in .cdf, and its name holds the day as YYYYMMDD."""
    midnight = int(records["time"][0]) // DAY * DAY
    entries: dict[str, Attrs] = defaultdict(dict)
    with CDF(path) as file:
        attrs = _global_attrs(path.stem, about, about.attrs((midnight, midnight + DAY)))
        file.write_globalattrs({name: dict(enumerate(texts)) for name, texts in attrs if texts})
        for spec, described, data in _variables(records, midnight, axes, about):
            file.write_var(spec, None, data)
            for name, value in described.items():
                entries[name][spec["Variable"]] = value
        # All at once: given with a variable, each makes cdflib read all the earlier ones again.
        file.write_variableattrs(entries)


def _variables(records: Batch, midnight: int, axes: Axes, about: About) -> Iterator[_Variable]:
    dimensions = {name: axis for own in axes.values() for name, axis in own}
    # ISTP wants text for each index of a variable that has several.
    labels = {dim: f"{dim}_label" for own in axes.values() if own[1:] for dim, _ in own}
    names = [name for name in records if name != "time"]
    plain = identifiers([*dimensions, *labels.values(), *names], ["Epoch"])
    yield _epoch(records["time"], midnight, about.variables.get("time", {}))
    for dim, axis in dimensions.items():
        yield _variable(plain[dim], np.array([axis.values], axis.dtype), axis.attrs, {})
        if dim in labels:
            texts = np.array([[f"{dim} {value:g}" for value in axis.values]], object)
            yield _variable(plain[labels[dim]], texts, {}, {})
    for name in names:
        links, own = {"DEPEND_0": "Epoch"}, axes.get(name, ())
        for place, (dim, _) in enumerate(own, 1):
            links[f"DEPEND_{place}"] = plain[dim]
            links |= {f"LABL_PTR_{place}": plain[labels[dim]]} if own[1:] else {}
        yield _variable(plain[name], records[name], about.variables.get(name, {}), links)


def _global_attrs(stem: str, about: About, attrs: Attrs) -> Iterator[tuple[str, list[str]]]:
    source = re.split(r"_?\d{8}", stem)[0] or stem
    version = re.search(r"_v(\d+)$", stem)
    craft = attrs.get("spacecraft") or "magcat"
    level = "SYNTHETIC>Synthetic data" if about.synthetic else "DERIVED>Derived with magcat"
    single = {
        "Generated_by": "Exported by magcat",
        "Software_version": MAKER,
        "Project": "magcat>Catalogs of plasma regions and the auroral oval",
        "Source_name": f"{craft}>{craft}",
        "Mission_group": "Cluster" if re.fullmatch(r"C[1-4]", craft) else craft,
        "Discipline": "Space Physics>Magnetospheric Science",
        "Instrument_type": _INSTRUMENTS.get(attrs.get("kind", ""), "Particles (space)"),
        "Data_type": level,
        "Descriptor": f"{source}>{about.title}",
        "Data_version": version[1] if version else "01",
        "Logical_file_id": stem,
        "Logical_source": source,
        "Logical_source_description": about.title,
        # Whoever ran magcat made the file, and the instruments' teams did not.
        "PI_name": "Not stated; see Acknowledgement",
        "PI_affiliation": "Not stated",
        "TEXT": about.summary,
        "Provenance": json.dumps(attrs),
    }
    yield from ((name, [text]) for name, text in single.items())
    yield "Acknowledgement", list(filter(None, about.credit.split("; ")))
    yield "Parents", attrs.get("sources", [])
    populations = attrs.get("populations", {})
    yield "Populations", [f"{number}: {each['region']}" for number, each in populations.items()]


def _epoch(time: np.ndarray, midnight: int, attrs: Attrs) -> _Variable:
    # A leap second can only end a day, so that one offset serves all of it.
    date, kind = np.datetime64(midnight // DAY, "D").item(), "CDF_TIME_TT2000"
    begin = _tt2000(date.year, date.month, date.day)
    limits = np.iinfo(np.int64).min, _tt2000(1900, 1, 1), _tt2000(2100, 1, 1)
    described = _described("Epoch", attrs | {"units": "ns"}, "support_data") | _typed(limits, kind)
    described |= {"FORMAT": "I20", "TIME_BASE": "J2000", "TIME_SCALE": "Terrestrial Time"}
    if (np.diff(time) > 0).all():
        described["MONOTON"] = "INCREASE"
    return _Variable(_spec("Epoch", kind, ()), described, time - midnight + begin)


@cache
def _tt2000(year: int, month: int, day: int) -> int:
    return int(cdfepoch.compute_tt2000([year, month, day, *[0] * 6]))


def _variable(name: str, values: np.ndarray, attrs: Attrs, links: dict[str, str]) -> _Variable:
    """Without `links` to other variables, the values are one record that holds for all times."""
    role = "metadata" if values.dtype == object else "data" if links else "support_data"
    described = _described(name, attrs, role) | links
    if role == "data":
        described["DISPLAY_TYPE"] = "spectrogram" if values.ndim > 1 else "time_series"
    data: bytes | np.ndarray
    if values.dtype == object:
        (data, width), kind = _characters(values.ravel()), "CDF_CHAR"
        described |= {"FILLVAL": " ", "FORMAT": f"A{width}"}
    else:
        (data, kind, limits), width = _numbers(values), 1
        described |= limits
    spec = _spec(name, kind, values.shape[1:]) | {"Num_Elements": width, "Rec_Vary": bool(links)}
    if links and values.dtype.kind != "f":  # measured values hardly shrink
        spec |= {"Compress": 1, "Block_Factor": len(values)}
    return _Variable(spec, described, data)


def _spec(name: str, kind: str, shape: tuple[int, ...]) -> dict[str, Any]:
    return {
        "Variable": name,
        "Data_Type": getattr(CDF, kind),
        "Num_Elements": 1,
        "Rec_Vary": True,
        "Dim_Sizes": list(shape),
        "Compress": 0,
    }


def _described(name: str, attrs: Attrs, role: str) -> Attrs:
    """Within ISTP's limits on length. What is cut from a description is in the notes."""
    units, words = attrs.get("units") or "1", attrs.get("description") or name
    notes = [words] * (len(words) > _LONGEST_CATDESC)
    described = {
        "FIELDNAM": name[:_LONGEST_FIELDNAM],
        "LABLAXIS": name[:_LONGEST_LABLAXIS],
        "CATDESC": textwrap.shorten(words, _LONGEST_CATDESC, placeholder="...") if notes else words,
        "VAR_TYPE": role,
        "UNITS": " " if units == "1" else units,
    }
    for key, title in (("flag_values", "Values"), ("flag_masks", "Bit masks")):
        if key in attrs:
            pairs = zip(attrs[key], attrs["flag_meanings"].split(), strict=False)
            notes.append(f"{title}: " + ", ".join(f"{a} {b}" for a, b in pairs))
    return described | ({"VAR_NOTES": ". ".join(notes)} if notes else {})


def _numbers(values: np.ndarray) -> tuple[np.ndarray, str, Attrs]:
    """The values to write, their CDF type, and the attributes that go with that."""
    limits: tuple[float, ...]
    if values.dtype.kind == "f":
        size = max(values.itemsize, 4)
        values = values.astype(f"f{size}")
        values[~np.isfinite(values)] = _FLOAT_FILL
        kind, form = f"CDF_REAL{size}", "E14.7" if size == 4 else "E24.16"
        limits = _FLOAT_FILL, -_FLOAT_LIMIT, _FLOAT_LIMIT
    else:
        # In a type twice as wide, no value can be mistaken for the fill that ISTP prescribes.
        size = min(2 * values.itemsize, 8)
        own, fill = np.iinfo(values.dtype.str.replace("b", "u")), np.iinfo(f"i{size}").min
        values = values.astype(f"i{size}")
        kind, form = f"CDF_INT{size}", f"I{len(str(fill))}"
        limits = fill, max(own.min, fill + 1), min(own.max, -fill - 1)
    return values, kind, {"FORMAT": form, **_typed(limits, kind)}


def _typed(limits: tuple[float, ...], kind: str) -> Attrs:
    names = "FILLVAL", "VALIDMIN", "VALIDMAX"
    return {name: [limit, kind] for name, limit in zip(names, limits, strict=True)}


def _characters(values: np.ndarray) -> tuple[bytes, int]:
    """UTF-8 of one width, since cdflib pads text by characters where the file counts bytes."""
    coded = pc.dictionary_encode(pa.array(values, pa.string()).fill_null(""))
    texts = np.array([(text or " ").encode() for text in coded.dictionary.to_pylist()])
    return texts[coded.indices.to_numpy()].tobytes(), texts.itemsize
