import gzip
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from archive_files import assert_same_bits, cef_text, describe, nanoseconds, records_of, refusal
from magcat.archive.formats import cef_lines
from magcat.errors import MagcatError

VARIABLES = {
    "note": "VALUE_TYPE = CHAR",
    "level": 'VALUE_TYPE = FLOAT\nUNITS = "V"\nFILLVAL = -999.9',
    "rows": "VALUE_TYPE = FLOAT\nSIZES = 2\nDATA = 1, 2",
    "columns": "VALUE_TYPE = FLOAT\nSIZES = 3\nDATA = 1, 2, 3",
    "unwanted": "VALUE_TYPE = FLOAT\nSIZES = 60",
    "grid": "VALUE_TYPE = FLOAT\nSIZES = 2, 3\nDEPEND_1 = rows\nDEPEND_2 = columns",
    "flag": "VALUE_TYPE = INT\nFILLVAL = 0",
}
UNWANTED = ", ".join(["7.25"] * 60)
RECORDS = [
    f'2003-08-01T00:00:00Z, "a, b! $", 1.5, {UNWANTED}, 1, 2, 3, 4, 5, 6, 0',
    f"2003-08-01T00:00:04.123456789Z, 00_NSR, -999.9, {UNWANTED}, -1e31, .5, 5., +1E2, NaN, -0, 3",
]
CLEAN = cef_text(VARIABLES, RECORDS)
EXPECTED = {
    "time": nanoseconds("2003-08-01T00:00:00", "2003-08-01T00:00:04.123456789"),
    "level": np.float32([1.5, np.nan]),
    "grid": np.float32([[[1, 2, 3], [4, 5, 6]], [[np.nan, 0.5, 5], [100, np.nan, -0.0]]]),
    "flag": np.int8([0, 3]),
}


@pytest.fixture(params=[2**40, 0], ids=["arrow first", "scanner"])
def either_parser(request, monkeypatch):
    monkeypatch.setattr(cef_lines, "bytes_left", request.param)


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("product"))


@pytest.fixture
def save(tmp_path):
    def save(text, name="probe.cef"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


SPELLINGS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": "\ufeff" + CLEAN,
    "latin-1 comment": ("! Åström\n" + CLEAN).encode("latin-1"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": CLEAN.replace("\n", "\n\n  \t\n"),
    "comments": CLEAN.replace("\n", ' ! a "comment, \\ $\n'),
    "tabs and indents": CLEAN.replace(" = ", "\t=\t").replace("\n", "\n  ").replace(", ", " ,\t"),
    "no spaces": CLEAN.replace(" ", ""),
    "lower case": CLEAN.lower(),
    "semicolon marker": cef_text(VARIABLES, RECORDS, marker=";", closing="End"),
    "bare words": CLEAN.replace('"$"', "$").replace('"END_OF_DATA"', "END_OF_DATA"),
    "no marker": cef_text(VARIABLES, RECORDS, marker=""),
    "no marker, crlf": cef_text(VARIABLES, RECORDS, marker="").replace("\n", "\r\n"),
    "until the end of the file": cef_text(VARIABLES, RECORDS, closing=""),
    "comma before the marker": CLEAN.replace(" $\n", ", $\n"),
    "records over many lines": CLEAN.replace("7.25,", "7.25, ! one, two\n").replace(" 4,", "\n4,"),
    "records on one line": CLEAN.replace("0 $\n", "0 $ "),
    "quoted sizes and fill": CLEAN.replace("S = 2, 3", 'S = "2, 3"').replace(
        "= -999.9", '= "-999.9"'
    ),
    "quoted values": CLEAN.replace("1.5,", '"1.5",'),
    "continued list": CLEAN.replace("SIZES = 2, 3", 'SIZES = 2, \\ ignored, "text\n 3'),
    "suffixed names": CLEAN.replace("= level", "= level__PROBE").replace("= rows", "= rows__PROBE"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_records(save, probe, spelling):
    assert_same_bits(records_of(save(SPELLINGS[spelling]), probe), EXPECTED)


FAULTS = {
    "closing word END_OF_DATA does not follow record 2": CLEAN[: CLEAN.index("!RECORDS")],
    "cut short in record 2": CLEAN[: CLEAN.rindex("7.25")],
    "cut short in record 1": CLEAN[: CLEAN.index("T00:00:00Z")],
    "has 1 records, but says that it has 2": CLEAN.replace(RECORDS[0] + " $\n", ""),
    "record 1 has 69 fields, where the header declares 70": CLEAN.replace("7.25, ", "", 1),
    "record 1 has more fields": CLEAN.replace("7.25, ", "7.25, 1, ", 1),
    "record 1, field 3: '1.5x' is not a number": CLEAN.replace("1.5,", "1.5x,"),
    "record 1, field 3: '' is not a number": CLEAN.replace("1.5,", ","),
    "'2003-02-29T00:00:00Z' is not a time": CLEAN.replace("08-01T00:00:00Z", "02-29T00:00:00Z"),
    "is not a time like": CLEAN.replace("00:00:00Z", "00:00:00+02:00"),
    "field 3: '1.5\"' is not a number": CLEAN.replace("1.5,", '1.5",'),
    "is not one text": CLEAN.replace('$", 1.5', "$, 1.5").replace("00_NSR", '"00_NSR'),
    "FILLVAL of level is not one number": CLEAN.replace("= -999.9", "= “-999.9”"),
    "not one number: '-999, 9'": CLEAN.replace("= -999.9", "= -999,9"),
    "00:00:004.123456789Z' is not a time": CLEAN.replace(":04.1", ":004.1"),
    "no leap second": CLEAN.replace("00:00:04.1", "23:59:60.1"),
    "flag holds 300, which does not fit int8": CLEAN.replace("-0, 3", "-0, 300"),
    "flag holds 2.5": CLEAN.replace("-0, 3", "-0, 2.5"),
    "were two files joined?": CLEAN + CLEAN,
    "has no line end": cef_text(VARIABLES, RECORDS, "", "").rpartition(" \n!")[0],
    "end in CR alone": CLEAN.replace("\n", "\r"),
    "no DATA_UNTIL": CLEAN[: CLEAN.index("DATA_UNTIL")],
    "END_VARIABLE = level is missing": CLEAN.replace("END_VARIABLE = level\n", ""),
    "level is declared twice": CLEAN.replace("= unwanted", "= level"),
    "impossible SIZES": CLEAN.replace("SIZES = 60", "SIZES = -60"),
    "more than the limit of 1,048,576 fields": CLEAN.replace("SIZES = 60", "SIZES = 9999, 9999"),
    "level is in nT, which cannot be converted to V": CLEAN.replace('"V"', '"nT"'),
    "it has no variable flag": CLEAN.replace("= flag", "= other"),
    "do not match 2 row × 3 column": CLEAN.replace("SIZES = 2, 3", "SIZES = 3, 2"),
    "grid runs along level, not rows": CLEAN.replace("DEPEND_1 = rows", "DEPEND_1 = level"),
    "it holds OTHER, not probe": CLEAN.replace('"PROBE"', '"OTHER"'),
    "gzip data stop before their end": gzip.compress(CLEAN.encode())[:-4],
    "damaged gzip": gzip.compress(CLEAN.encode())[:-8] + bytes(8),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_refused_with_its_cause(save, probe, cause):
    assert cause in refusal(save(FAULTS[cause]), probe)


def test_a_file_cut_anywhere_is_refused(save, probe):
    for length in range(len(CLEAN) - 1):
        refusal(save(CLEAN[:length]), probe)


def test_axes_are_ordered_by_what_they_depend_on(save, probe):
    swapped = "VALUE_TYPE = FLOAT\nSIZES = 3, 2\nDEPEND_1 = columns\nDEPEND_2 = rows"
    got = records_of(save(cef_text(VARIABLES | {"grid": swapped}, RECORDS)), probe)
    assert got["grid"][0].tolist() == [[1, 3, 5], [2, 4, 6]]


@pytest.mark.parametrize(
    "fill", ["9999-12-31T23:59:59.999Z", "9999-99-99T99:99:99Z", "2000-01-01T00:00:00Z"]
)
def test_a_record_whose_time_is_a_fill_is_left_out(save, probe, fill):
    text = CLEAN.replace("ISO_TIME", "ISO_TIME\nFILLVAL = 2000-01-01T00:00:00Z")
    got = records_of(save(text.replace("2003-08-01T00:00:00Z", fill)), probe)
    assert_same_bits(got, {name: values[1:] for name, values in EXPECTED.items()})


@pytest.mark.usefixtures("either_parser")
def test_a_file_may_have_no_records(save, probe):
    assert records_of(save(cef_text(VARIABLES, [])), probe) == {}


@pytest.mark.usefixtures("either_parser")
def test_numbers_and_times_agree_with_python_and_numpy(save, tmp_path):
    """Enough records for many reads and two batches."""
    product = describe(
        tmp_path,
        'name = "x"\ndatasets = "PROBE"\ntime.source = "time_tags"\n[variables.x]\nsource = "x"\n'
        'dtype = "float64"\nunits = "1"\ndescription = ""\nminimum = -inf\nmaximum = inf',
    )
    random = np.random.default_rng(0)
    values = random.normal(size=150_000) * 10.0 ** random.integers(-40, 40, 150_000)
    words = [f"{x:.{row % 19}{'eEfg'[row % 4]}}" for row, x in enumerate(values)]
    times = random.integers(*nanoseconds("1900-01-01", "2099-12-31"), len(words))
    stamps = np.datetime_as_string(times.view("M8[ns]"), timezone="UTC")
    records = [f"{stamp},{word}" for stamp, word in zip(stamps, words, strict=True)]
    got = records_of(save(cef_text({"x": "VALUE_TYPE = DOUBLE"}, records)), product)
    assert_same_bits(got, {"time": times, "x": np.array([float(word) for word in words])})


@given(st.lists(st.tuples(st.integers(0, len(CLEAN) - 1), st.sampled_from(b'\0\n"!$,\\=e-9\xff'))))
def test_any_damage_gives_a_message_or_records(tmp_path_factory, probe, changes):
    text = bytearray(CLEAN.encode())
    for place, byte in changes:
        text[place] = byte
    path = tmp_path_factory.mktemp("fuzz") / "probe.cef"
    path.write_bytes(text)
    try:
        assert len(records_of(path, probe).get("time", [])) <= len(RECORDS)
    except MagcatError as error:
        assert "\n" not in str(error)


def test_includes_nest_and_come_from_beside_the_file_or_the_search_path(save, probe, monkeypatch):
    header, until, records = CLEAN.partition("DATA_UNTIL")
    path = save(f'include = "outer.ceh"\n{until}{records}')
    save("INCLUDE = inner.ceh", "outer.ceh")
    elsewhere = path.parent / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "inner.ceh").write_text(header)
    assert "inner.ceh, which is neither beside it nor" in refusal(path, probe)
    monkeypatch.setenv("MAGCAT_CEF_INCLUDE", str(elsewhere))
    assert_same_bits(records_of(path, probe), EXPECTED)


@pytest.mark.parametrize("name", ["../x.ceh", "/x.ceh", "sub/x.ceh", "..\\x.ceh", "..", "C:x.ceh"])
def test_an_include_cannot_leave_its_folder(save, probe, name):
    assert "must be a bare file name" in refusal(save(f'INCLUDE = "{name}"\n{CLEAN}'), probe)


def test_a_link_leads_an_include_only_into_the_folders_that_are_searched(save, probe, monkeypatch):
    header, until, records = CLEAN.partition("DATA_UNTIL")
    folder = save(header, "outside.ceh").parent
    (folder / "data").mkdir()
    (folder / "data/link.ceh").symlink_to("../outside.ceh")
    path = save(f"INCLUDE = link.ceh\n{until}{records}", "data/probe.cef")
    assert "link.ceh is a link to a file in" in refusal(path, probe)
    monkeypatch.setenv("MAGCAT_CEF_INCLUDE", str(folder))
    assert_same_bits(records_of(path, probe), EXPECTED)


def test_an_include_in_a_tar_follows_no_link_and_has_no_rival(save, probe, tmp_path):
    header, until, records = CLEAN.partition("DATA_UNTIL")
    (tmp_path / "link").symlink_to(save(header, "x.ceh"))
    (tmp_path / "data").mkdir()
    cef = save(f"INCLUDE = x.ceh\n{until}{records}")
    other = save(header.replace("-999.9", "1.5"), "other")

    def read(*headers):
        with tarfile.open(path := tmp_path / "data/delivery.tar", "w") as tar:
            tar.add(cef, "a.cef")
            for number, name in enumerate(headers):
                tar.add(tmp_path / name, f"{number}/x.ceh")
        return records_of(path, probe, "a.cef")

    assert_same_bits(read("x.ceh", save(header, "same").name), EXPECTED)
    with pytest.raises(MagcatError, match="neither beside it nor"):
        read("link")
    with pytest.raises(MagcatError, match="different files named x"):
        read("x.ceh", other.name)
