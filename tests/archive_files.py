"""Write small archive files, and read a file whole."""

import numpy as np
import pycdfpp
import pytest

from magcat.archive.formats.containers import entries
from magcat.archive.products import load_product, shipped_products
from magcat.archive.reading import read, survey
from magcat.errors import MagcatError

PROBE = """
name = "probe"
datasets = ["PROBE"]
time = { source = "time_tags" }
dimensions = { row = { size = 2, source = "rows" }, column = { size = 3, source = "columns" } }

[variables]
level = { source = "level", units = "V", description = "A scalar" }
grid = { source = "grid", dims = ["row", "column"], units = "nT", description = "A matrix" }
flag = { source = "flag", dtype = "int8", units = "1", description = "An integer" }
"""


def describe(folder, text=PROBE):
    (folder / "product.toml").write_text(text)
    return load_product(str(folder / "product.toml"))


def read_whole(path, product=None, member=""):
    """A file's contents and all its records, by the product that the survey finds."""
    if product is None:
        (holding,) = (held for held in survey(path, shipped_products()) if held.member == member)
        product = load_product(holding.product)
    for entry in entries(path):
        if entry.member == member:
            with read(entry, product) as contents:
                batches = list(contents.batches)
    for batch in batches:
        for name, values in batch.items():
            assert values.flags.c_contiguous
            assert values.dtype == contents.schema.columns[name].dtype
            assert values.shape == (len(batch["time"]), *contents.schema.row_shape(name))
    names = batches[0] if batches else []
    return contents, {name: np.concatenate([batch[name] for batch in batches]) for name in names}


def records_of(path, product=None, member=""):
    return read_whole(path, product, member)[1]


def refusal(path, product=None):
    """The one-line message with which a file is refused."""
    with pytest.raises(MagcatError) as caught:
        read_whole(path, product)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def assert_same_bits(one, other):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name], name)
        assert one[name].tobytes() == other[name].tobytes(), name


def nanoseconds(*times):
    return np.array(times, "datetime64[ns]").view(np.int64)


def cef_text(variables, records, marker="$", closing="END_OF_DATA"):
    """A CEF of the dataset PROBE. `variables` gives the header lines of each after the time."""
    blocks = {"time_tags": "VALUE_TYPE = ISO_TIME", **variables}
    return "\n".join(
        [
            'FILE_FORMAT_VERSION = "CEF-2.0"',
            *([f'END_OF_RECORD_MARKER = "{marker}"'] if marker else []),
            'START_META = DATASET_ID\n  ENTRY = "PROBE"\nEND_META = DATASET_ID',
            *(f"START_VARIABLE = {n}\n{keys}\nEND_VARIABLE = {n}" for n, keys in blocks.items()),
            f'DATA_UNTIL = "{closing}"' if closing else "DATA_UNTIL = EOF",
            *(f"{record} {marker}" for record in records),
            f"!RECORDS= {len(records)}\n{closing}\n",
        ]
    )


def list_cef(path, dataset, rows, version=1, span=None):
    """An ECLAT, GRMB or ASPOC file. Each row is a start, a stop and, but for ASPOC, a label."""
    time, label = ("time_tags", "location_label")
    if "ECLAT" in dataset:
        time, label = ("region_interval", "region_name")
    variables = {time: "ISO_TIME_RANGE"} | ({} if "ASP" in dataset else {label: "CHAR"})
    meta = {"DATASET_ID": dataset, "VERSION_NUMBER": version}
    meta |= {"FILE_TIME_SPAN": "/".join(span)} if span else {}
    lines = [
        *(f"START_META = {key}\nENTRY = {entry}\nEND_META = {key}" for key, entry in meta.items()),
        *(
            f"START_VARIABLE = {name}__{dataset}\nVALUE_TYPE = {kind}\nEND_VARIABLE = {name}"
            for name, kind in variables.items()
        ),
        "DATA_UNTIL = END_DATA",
        *(", ".join([f"{start}Z/{stop}Z", *rest]) for start, stop, *rest in rows),
    ]
    path.write_text("\n".join([*lines, "END_DATA\n"]))
    return path


def save_cdf(path, dataset, variables, attributes=None, **properties):
    """Write with pycdfpp. Each variable is its values, or the arguments of `add_variable`."""
    cdf = pycdfpp.CDF()
    cdf.add_attribute("Logical_source", [dataset])
    for name, entry in (attributes or {}).items():
        cdf.add_attribute(name, [entry])
    for name, given in variables.items():
        cdf.add_variable(name, **given if isinstance(given, dict) else {"values": given})
    for name, value in properties.items():
        setattr(cdf, name, value)
    pycdfpp.save(cdf, str(path))
    return path
