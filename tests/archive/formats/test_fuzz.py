"""Damaged CEF and OMNI text gives a message, or what a plain reading of the same text gives."""

import os
import random
import re
import subprocess
import sys

import numpy as np
import pytest

from archive_files import assert_same_bits, cef_text, describe, list_cef, nanoseconds, records_of
from magcat.archive.formats import cef_lines
from magcat.archive.products import load_product
from magcat.errors import MagcatError

ROUNDS = int(os.environ.get("MAGCAT_FUZZ_ROUNDS", 400))
PIECES = [*'\0\n\r\t "!#$,;|\\=/:+-.0169eExTZ\xa0\ufeff', "nan", "inf", "1e999", "9999", "60", "24"]
PRODUCT = """
name = "probe"
datasets = "PROBE"
time.source = "time_tags"
dimensions.side.size = 2
[variables]
word = { source = "word", dtype = "int8", flag_values = { a = 1 }, units = "1", description = "" }
pair = { source = "pair", dtype = "float64", dims = "side", units = "1", description = "" }
"""
VARIABLES = {
    "unwanted": "VALUE_TYPE = FLOAT\nSIZES = 12",
    "word": "VALUE_TYPE = CHAR",
    "pair": "VALUE_TYPE = DOUBLE\nSIZES = 2",
}
RECORDS = [
    f"2004-02-2{n}T1{n}:20:3{n}.25Z, {'7.2500, ' * 12}{word}, -{n}.5e{n}, {n}0.125"
    for n, word in enumerate(["a", '"a"', "A", ""])
]


def damaged(text, seed, start=0):
    """A few places are overwritten, added to, cut out or copied from elsewhere."""
    chance = random.Random(seed)
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        place, other = (chance.randrange(start, len(text) + 1) for _ in range(2))
        piece = chance.choice([chance.choice(PIECES)] * 4 + ["", text[other : other + 30]])
        text = text[:place] + piece + text[place + chance.choice([0, 0, 1, 1, 3, 25]) :]
    return text


def outcome(path, text, product):
    path.write_bytes(text.encode())
    try:
        return records_of(path, product)
    except MagcatError as error:
        message = str(error)
    assert "\n" not in message
    return message


def by_both_parsers(monkeypatch, *arguments):
    monkeypatch.setattr(cef_lines, "bytes_left", 2**40)
    first = outcome(*arguments)
    monkeypatch.setattr(cef_lines, "bytes_left", 0)
    second = outcome(*arguments)
    assert isinstance(first, str) == isinstance(second, str), (arguments[1], first, second)
    if not isinstance(first, str):
        assert_same_bits(first, second)
    return first


def plain_cef(data, marker):
    data = re.sub(r'("[^"\n]*")|!.*', lambda found: "a" * bool(found[1]), data)
    records = re.split("(?i)END_OF_DATA", data)[0].split(marker or "\n")
    rows = [record.split(",") for record in records if record.strip()]
    rows = [row for row in rows if row[0].strip()[:4] not in ("0000", "9999")]
    pair = np.array([[float(cell) for cell in row[14:16]] for row in rows])
    time = nanoseconds(*(row[0].strip().upper().rstrip("Z")[:19] for row in rows))
    return time // 10**9, np.where(abs(pair) < 0.99e30, pair, np.nan)


@pytest.mark.parametrize("marker", ["$", ""])
def test_damaged_cef_records(tmp_path, monkeypatch, marker):
    product, read = describe(tmp_path, PRODUCT), 0
    clean = re.sub("!RECORDS.*\n", "", cef_text(VARIABLES, RECORDS, marker))
    start = clean.index(RECORDS[0])
    for seed in range(ROUNDS):
        text = damaged(clean, seed, start)
        got = by_both_parsers(monkeypatch, tmp_path / "x.cef", text, product)
        if got and not isinstance(got, str) and ":60." not in text:
            seconds, pair = plain_cef(text[start:], marker)
            np.testing.assert_array_equal(got["time"] // 10**9, seconds, text)
            np.testing.assert_array_equal(got["pair"], pair, text)
            read += 1
    assert ROUNDS / 10 < read < ROUNDS * 0.9


def test_a_damaged_cef_of_intervals_or_its_header(tmp_path, monkeypatch):
    rows = [(f"2003-08-0{n}T00:00:00", f"2003-08-0{n}T12:00:00", '"IN/PLS"') for n in (1, 2, 3)]
    clean = list_cef(path := tmp_path / "x.cef", "C1_CT_AUX_GRMB", rows).read_text()
    product = load_product("grmb")
    outcomes = [
        by_both_parsers(monkeypatch, path, damaged(clean, seed), product) for seed in range(ROUNDS)
    ]
    read = [got for got in outcomes if not isinstance(got, str)]
    assert len(read) > ROUNDS / 20
    assert all((got["time"] <= got["stop"]).all() for got in read if got)


@pytest.mark.parametrize("separator", [" ", ","])
def test_damaged_omni_text(tmp_path, separator):
    rows = [["2000", "60", f"{n}", *(f"{n - c}.5" for c in range(52))] for n in range(4)]
    clean, product = (
        "".join(separator.join(row) + "\n" for row in rows),
        load_product("omni-hourly"),
    )
    read = 0
    for seed in range(ROUNDS):
        text = damaged(clean, seed)
        if isinstance(got := outcome(tmp_path / "x.dat", text, product), str):
            continue
        lines = re.split("[\r\n]", re.sub('#[^\r\n]*|["\ufeff]', "", text))
        cells = [
            line.rstrip(",;| ").replace(",", "." if separator == " " else " ").split()
            for line in lines
        ]
        table = np.array(
            [[x.strip(";|") for x in row[:55]] for row in cells if len(row) > 54], float
        )
        days = (table[:, 0] - 1970).astype("M8[Y]") + (table[:, 1] - 1).astype("m8[D]")
        time = days + (table[:, 2] * 60 + 30).astype("m8[m]")
        bz = np.where((table[:, 16] <= 999) & (table[:, 16] > -1e30), table[:, 16], np.nan)
        np.testing.assert_array_equal(got["time"], nanoseconds(*time), text)
        np.testing.assert_array_equal(got["bz"], bz.astype(np.float32), text)
        read += 1
    assert ROUNDS / 10 < read < ROUNDS * 0.9


def test_a_small_cef_in_the_usual_layout_loads_neither_numba_nor_pandas(tmp_path):
    describe(tmp_path, PRODUCT)
    (tmp_path / "x.cef").write_text(cef_text(VARIABLES, RECORDS))
    script = (
        "import sys, magcat; magcat.ingest(['x.cef'], product='product.toml', to='store');"
        "print({'numba', 'pandas'} & sys.modules.keys())"
    )
    assert b"set()" in subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
