"""Input past a limit of docs/products.md is refused, in little time and memory."""

import gzip
import struct
import tarfile
from contextlib import closing
from functools import partial

import pytest

from archive_files import PROBE, cef_text, describe, read_whole, refusal
from caps import Capped
from magcat.archive.products import load_product
from magcat.archive.references.listing import read_listing
from magcat.errors import MagcatError

MIB = 2**20
LEVEL = 'name = "x"\ndatasets = "PROBE"\ntime.source = "time_tags"\n'
LEVEL += 'variables.level = { source = "level", units = "1", description = "" }'
HEADER = cef_text({"level": "VALUE_TYPE = FLOAT"}, []).partition("!RECORDS")[0]
OMNI_ROW = "2000 1 0" + " 1.5" * 52 + "\n"
INTERVALS = "start,stop,label\n2003-08-01,2003-08-02,lobe\n"


def cef(keys):
    return cef_text({"level": f"VALUE_TYPE = FLOAT\n{keys}"}, [])


def endless(start, piece, mebibytes=1024):
    """Gzip streams may be joined, so a gibibyte costs no more to make than its first mebibyte."""
    block = gzip.compress(piece.encode() * (MIB // len(piece)))
    return gzip.compress(start if isinstance(start, bytes) else start.encode()) + block * mebibytes


def member(name, size=0, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def tar_of(name, data):
    return member(name, len(data)) + data + bytes(-len(data) % 512 + 1024)


def sparse_tar(size):
    info = tarfile.TarInfo("a.cef")
    info.pax_headers = {"GNU.sparse.size": str(size), "GNU.sparse.map": "0,0"}
    return info.tobuf(tarfile.PAX_FORMAT) + bytes(1024)


def cdf_of_zeros(mebibytes):
    """Compressed as a whole, by run lengths: a zero, and how many more follow it."""
    runs = b"\0\xff" * (mebibytes * MIB // 256)
    size = 32 + len(runs)
    start = bytes.fromhex("cdf30001cccc0001") + struct.pack(">qiqqi", size, 10, 8 + size, 0, 0)
    return start + runs + struct.pack(">q5i", 28, 11, 1, 0, 1, 0)


@pytest.fixture(scope="module")
def level(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("product"), LEVEL)


@pytest.fixture(scope="module")
def capped(tmp_path_factory, level):
    path = tmp_path_factory.mktemp("warm") / "bad.cef"
    path.write_text(HEADER + "x")
    with closing(Capped(partial(refusal, path, level))) as capped:
        yield capped


def test_the_caps_hold(capped):
    with pytest.raises(MemoryError):
        capped(bytearray, 300 * MIB)
    with closing(Capped(None)) as other, pytest.raises(pytest.fail.Exception):
        other(sum, range(10**12), seconds=0)


FILES = {
    "one endless header line": ("8 MiB", lambda: endless("FILE_NAME = ", "x")),
    "endless empty header lines": ("100,000 lines", lambda: endless("FILE_NAME = x", "\n")),
    "endless DATA": ("100,000 lines", lambda: endless("START_VARIABLE = x\n", "DATA=1,2,3\n")),
    "many fields": ("1,048,576 fields", lambda: cef("SIZES = 9999, 9999")),
    "many dimensions": ("10 dimensions", lambda: cef("SIZES = " + "999999999," * 300_000)),
    "one endless record": ("16 MiB", lambda: endless(HEADER + "2003-08-01T00:00:00Z, ", "7")),
    "endless comments": ("16 MiB", lambda: endless(HEADER, "! no record\n")),
    "endless ending": ("16 MiB", lambda: endless(HEADER + "END_OF_DATA\n", "\n")),
    "a circular include": ("includes itself", lambda: "INCLUDE = data.cef\n"),
    "deep includes": ("8 deep", lambda: "INCLUDE = 0.ceh\n"),
    "many includes": ("limit of 256", lambda: "INCLUDE = 9.ceh\n" * 300),
    "an endless include": ("8 MiB", lambda: "INCLUDE = huge.ceh\n"),
    "an endless line": ("65,536 characters", lambda: endless("", "1 ")),
    "a long line far down": ("65,536 char", lambda: OMNI_ROW * 300 + "1" * MIB + f"\n{OMNI_ROW}"),
    "an endless heading": ("nor a table of numbers", lambda: endless("", "Title\n")),
    "long digits": ("nor a table of numbers", lambda: ("1" * 60_000 + "x\n") * 20),
    "endless boundaries": ("64 MiB", lambda: endless("time,mlt,poleward,equatorward\n", ",\n")),
    "gzip thrice": ("more than twice", lambda: gzip.compress(gzip.compress(endless("", "1", 9)))),
    "a huge member": (
        "256 MiB plus 2,000 times",
        lambda: gzip.compress(endless(member("padding", 2**33), "\0", 2**13)),
    ),
    "a sparse member": ("256 MiB plus 2,000 times", lambda: sparse_tar(2**40)),
    "a huge CDF": ("256 MiB plus 2,000 times", lambda: gzip.compress(cdf_of_zeros(512))),
    "a huge name": ("256 KiB", lambda: endless(member("x", 2**30, tarfile.GNUTYPE_LONGNAME), "x")),
    "a tar in a tar": ("tar within a tar", lambda: tar_of("a.tar", tar_of("b.cef", b"x"))),
    "a zip in a tar": ("zip archive", lambda: tar_of("a.zip", b"PK\3\4")),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file_past_a_limit_is_refused(capped, level, tmp_path, case):
    cause, make = FILES[case]
    for depth in range(10):
        (tmp_path / f"{depth}.ceh").write_text(f"INCLUDE = {depth + 1}.ceh\n" * (depth < 9))
    with (tmp_path / "huge.ceh").open("wb") as file:
        file.truncate(2**33)
    data = make()
    (tmp_path / "data.cef").write_bytes(data if isinstance(data, bytes) else data.encode())
    product = load_product("omni-hourly") if "line far" in case else level
    member = {"a tar in a tar": "a.tar", "a zip in a tar": "a.zip"}.get(case, "")
    with pytest.raises(MagcatError, match=cause):
        capped(read_whole, tmp_path / "data.cef", product, member)


def test_a_tar_of_too_many_members_is_refused(capped, level, tmp_path):
    (tmp_path / "x.tgz").write_bytes(endless("", member("x", kind=tarfile.DIRTYPE).decode()))
    assert "100,000 members" in capped(refusal, tmp_path / "x.tgz", level, seconds=15)


def test_an_idl_save_file_that_unpacks_too_far_is_refused(capped, level, tmp_path):
    (tmp_path / "x.sav.gz").write_bytes(endless(b"SR\0\4", "\0"))
    assert "256 MiB for an IDL" in capped(refusal, tmp_path / "x.sav.gz", level, megabytes=600)


DESCRIPTIONS = {
    "1 MiB": "#" * 2 * MIB,
    "32 files": f"extends = {['omni-1min'] * 10_000}",
    "4,194,304 values": PROBE.replace("size = 2", f"size = {10**12}"),
    "not valid TOML": "a = " + "[" * 500_000,
    "not valid TOML: ": "a." * 500_000 + "a = 1",
}


@pytest.mark.parametrize("cause", DESCRIPTIONS)
def test_a_description_past_a_limit_is_refused(capped, tmp_path, cause):
    with pytest.raises(MagcatError, match=cause):
        capped(describe, tmp_path, DESCRIPTIONS[cause])


LISTS = {
    "64 MiB": lambda: INTERVALS + " " * 64 * MIB,
    "has no header": lambda: ("1" * 9999 + "\n") * 1000,
    "line 3 has 1 cells": lambda: INTERVALS + "x\n" * 4 * MIB,
    "field limit": lambda: INTERVALS + '"' + "x" * MIB,
}


@pytest.mark.parametrize("cause", LISTS)
def test_a_list_past_a_limit_is_refused(capped, tmp_path, cause):
    (tmp_path / "list.csv").write_text(LISTS[cause]())
    with pytest.raises(MagcatError, match=cause):
        capped(read_listing, tmp_path / "list.csv")


def test_a_spreadsheets_many_empty_rows_take_little_time(capped, tmp_path):
    (tmp_path / "list.csv").write_text(INTERVALS + ",,\n" * 100_000)
    assert capped(read_listing, tmp_path / "list.csv").labels == ["lobe"]
