import gzip
import struct
import tracemalloc
from contextlib import closing

import cdflib
import numpy as np
import pytest
from pycdfpp import Checksum, CompressionType, DataType, Encoding, Majority, SparseRecords

from archive_files import assert_same_bits, describe, nanoseconds, records_of, refusal, save_cdf
from magcat.archive.formats.containers import entries
from magcat.archive.reading import read
from magcat.errors import MagcatError

GZIP, PLAIN = CompressionType.gzip_compression, CompressionType.no_compression
RLE = CompressionType.rle_compression


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    return describe(tmp_path_factory.mktemp("product"))


def probe_records(count=50):
    random = np.random.default_rng(0)
    return {
        "time": nanoseconds("2003-08-01") + np.arange(count) * 4_011_000_000,
        "level": random.random(count, np.float32),
        "grid": random.random((count, 2, 3), np.float32),
        "flag": random.integers(0, 5, count, np.int8),
    }


def save(path, records, each=PLAIN, time_type=DataType.CDF_TIME_TT2000, changes=(), **properties):
    variables = {name: {"values": values, "compression": each} for name, values in records.items()}
    times = variables.pop("time")["values"].view("M8[ns]")
    variables["time_tags"] = {"values": times, "data_type": time_type, "compression": each}
    return save_cdf(path, "PROBE", variables | dict(changes), **properties)


@pytest.mark.parametrize("time_type", ["CDF_EPOCH", "CDF_EPOCH16", "CDF_TIME_TT2000"])
@pytest.mark.parametrize("majority", [Majority.row, Majority.column])
@pytest.mark.parametrize("encoding", [Encoding.IBMPC, Encoding.network])
@pytest.mark.parametrize("packing", ["none", "variables", "rle", "file", "rle file", ".gz"])
def test_every_layout_gives_the_same_records(
    tmp_path, probe, time_type, majority, encoding, packing
):
    path = save(
        tmp_path / "probe.cdf",
        probe_records(),
        {"variables": GZIP, "rle": RLE}.get(packing, PLAIN),
        getattr(DataType, time_type),
        majority=majority,
        encoding=encoding,
        compression={"file": GZIP, "rle file": RLE}.get(packing, PLAIN),
    )
    if packing == ".gz":
        path.write_bytes(gzip.compress(path.read_bytes()))
    assert_same_bits(records_of(path, probe), probe_records())


@pytest.mark.parametrize("each", [PLAIN, GZIP])
def test_a_large_variable_is_streamed(tmp_path, each):
    product = describe(
        tmp_path,
        'name = "x"\ndatasets = "PROBE"\ntime.source = "time_tags"\ndimensions.n.size = 2500\n'
        'variables.x = { source = "x", dims = "n", units = "1", description = "" }',
    )
    records = {"time": probe_records(10_000)["time"]}
    records["x"] = np.add.outer(np.arange(10_000), np.arange(2500) % 7).astype(np.float32)
    path = save(tmp_path / "probe.cdf", records, each)
    done = 0
    tracemalloc.start()
    with closing(entries(path)) as found, read(next(found), product) as contents:
        for batch in contents.batches:
            # The lower bound shows that the values are not in memory that goes untraced.
            assert 8 * 2**20 < tracemalloc.get_traced_memory()[1] < 64 * 2**20
            assert np.array_equal(batch["x"], records["x"][done : done + len(batch["x"])])
            done += len(batch["x"])
    tracemalloc.stop()
    assert done == 10_000


@pytest.mark.parametrize("compression", [PLAIN, GZIP])
def test_a_file_cut_anywhere_is_refused(tmp_path, probe, compression):
    whole = save(tmp_path / "probe.cdf", probe_records(), compression=compression).read_bytes()
    for length in [*range(4, len(whole), 37), len(whole) - 1]:
        (tmp_path / "cut.cdf").write_bytes(whole[:length])
        assert "cut short" in refusal(tmp_path / "cut.cdf", probe)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"each": GZIP}, "damaged"),
        ({"compression": GZIP}, "damaged"),
        ({"checksum": Checksum.md5_checksum}, "MD5"),
        ({"checksum": Checksum.md5_checksum, "compression": RLE}, "MD5"),
    ],
)
def test_a_flipped_bit_is_found_by_the_checksum(tmp_path, probe, options, cause):
    path = save(tmp_path / "probe.cdf", probe_records(20_000), **options)
    assert_same_bits(records_of(path, probe), probe_records(20_000))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 4
    path.write_bytes(data)
    assert cause in refusal(path, probe)


@pytest.mark.parametrize(
    "declared", [None, np.float32([-999.9]), np.float64([-999.9]), [0.0], "-999.9"]
)
def test_fills_are_matched_in_the_variables_own_precision(tmp_path, probe, declared):
    level = {"values": np.float32([-999.9, -1e30, -1e31, 1e31, np.inf, 0, 1])}
    if declared is not None:
        level["attributes"] = {"FILLVAL": declared}
    path = save(tmp_path / "probe.cdf", probe_records(7), changes={"level": level})
    first = np.nan if declared is not None and declared[0] else -999.9
    expected = np.float32([first, np.nan, np.nan, np.nan, np.nan, 0, 1])
    np.testing.assert_array_equal(records_of(path, probe)["level"], expected)


@pytest.mark.parametrize("each", [GZIP, RLE])
def test_a_flipped_bit_anywhere_gives_a_message_or_records_and_never_a_crash(tmp_path, probe, each):
    whole = save(tmp_path / "probe.cdf", probe_records(3), each).read_bytes()
    random, refused = np.random.default_rng(0), 0
    near_content = np.flatnonzero(np.convolve(np.frombuffer(whole, np.uint8), np.ones(9), "same"))
    for place in random.choice(near_content, 500):
        data = bytearray(whole)
        data[place] ^= 1 << int(random.integers(8))
        (tmp_path / "flipped.cdf").write_bytes(data)
        try:
            records_of(tmp_path / "flipped.cdf", probe)
        except MagcatError:
            refused += 1
    assert refused > 100


def test_a_constant_variable_is_repeated(tmp_path, probe):
    grid = {"values": probe_records()["grid"][:1], "is_nrv": True}
    path = save(tmp_path / "probe.cdf", probe_records(), changes={"grid": grid})
    assert np.array_equal(records_of(path, probe)["grid"], np.repeat(grid["values"], 50, axis=0))


def test_a_variable_with_fewer_records_than_times_is_refused(tmp_path, probe):
    path = save(tmp_path / "probe.cdf", probe_records(), changes={"level": np.float32([1, 2])})
    assert refusal(path, probe) == "level has 2 records but time_tags has 50"


def test_a_run_of_zeros_may_lie_across_two_pieces(tmp_path, probe):
    records = probe_records(40_000)
    # Packed, this repeats every three bytes, so that pieces of 2^18 end at each of the three.
    records["grid"][:] = np.frombuffer(b"\0\1\0\1", np.float32)
    assert_same_bits(records_of(save(tmp_path / "x.cdf", records, compression=RLE), probe), records)


@pytest.mark.parametrize(
    ("pad", "expected"),
    [(np.int32(1 - 2**31), np.nan), (np.float32(-999), np.nan), (np.uint8(254), 254), (0.0, 0)],
)
def test_the_pad_of_unwritten_records_is_missing_unless_it_could_be_a_value(
    tmp_path, probe, pad, expected
):
    level = {"values": np.array([7, pad], type(pad)), "pad_value": pad}
    path = save(tmp_path / "probe.cdf", probe_records(2), changes={"level": level})
    np.testing.assert_array_equal(records_of(path, probe)["level"], [7, expected])


@pytest.mark.parametrize("kind", ["pad_sparse_records", "prev_sparse_records"])
def test_sparse_records_are_read_only_if_all_were_written(tmp_path, probe, kind):
    records = probe_records(4)
    level = {"values": records["level"], "sparse_records": getattr(SparseRecords, kind)}
    path = save(tmp_path / "probe.cdf", records, changes={"level": level})
    assert_same_bits(records_of(path, probe), records)
    level["virtual_records"] = np.arange(4) == 2
    assert "level has sparse records" in refusal(
        save(path, records, changes={"level": level}), probe
    )


@pytest.mark.parametrize("encoding", list(Encoding))
def test_each_encoding_is_read_or_named(tmp_path, probe, encoding):
    is_big = encoding.value in (1, 2, 5, 7, 9, 11, 12, 18)
    twin = Encoding.network if is_big else Encoding.IBMPC
    data = bytearray(save(tmp_path / "probe.cdf", probe_records(), encoding=twin).read_bytes())
    data[39] = encoding.value
    (tmp_path / "probe.cdf").write_bytes(data)
    if encoding.value in (3, 14, 15, 20, 21):  # VAX floats
        assert "not supported" in refusal(tmp_path / "probe.cdf", probe)
    else:
        assert_same_bits(records_of(tmp_path / "probe.cdf", probe), probe_records())


def test_a_multi_file_cdf_is_named(tmp_path, probe):
    data = bytearray(save(tmp_path / "probe.cdf", probe_records()).read_bytes())
    data[43] &= ~2
    (tmp_path / "probe.cdf").write_bytes(data)
    assert "multi-file" in refusal(tmp_path / "probe.cdf", probe)


def version_2(release, variables):
    """A column-major CDF of rVariables that share the dimensions 2 × 3, as no library writes."""
    data = bytearray(bytes.fromhex("0000ffff" * 2))

    def add(kind, *numbers, tail=b""):
        start, body = len(data), struct.pack(f">{len(numbers)}i", *numbers) + tail
        data.extend(struct.pack(">ii", 8 + len(body), kind) + body)
        return start

    text = bytes(256 if release >= 5 else 1945)
    add(1, 56 + len(text), 2, release, 1, 0b10, 0, 0, 0, -1, -1, tail=text)
    place, head = add(2, *[0] * 15), 0
    for number, (name, (data_type, values)) in reversed(list(enumerate(variables.items()))):
        last, varies = len(values) - 1, -(values.ndim > 1)
        stored = values.astype(values.dtype.newbyteorder(">"))
        index = add(
            6, 0, 1, 1, 0, last, add(7, tail=b"".join(row.tobytes("F") for row in stored[:, None]))
        )
        tail = bytes(128 * (release < 5)) + struct.pack(
            ">4i64s2i", 1, number, -1, 0, name.encode(), varies, varies
        )
        head = add(3, head, data_type, last, index, index, 1, 0, 0, -1, -1, tail=tail)
    fields = (head, 0, 0, len(data), len(variables), 0, last, 2, 0, 0, 0, -1, -1, 2, 3)
    struct.pack_into(">15i", data, place + 8, *fields)
    return bytes(data)


@pytest.mark.parametrize("release", [4, 5])
def test_a_cdf_of_the_1990s(tmp_path, probe, release):
    records = probe_records(4)
    variables = {
        "time_tags": (31, records["time"] // 10**6 + 62_167_219_200e3),
        "level": (21, records["level"]),
        "grid": (21, records["grid"]),
        "flag": (1, records["flag"]),
    }
    path = tmp_path / "probe_20030801_v01.cdf"
    path.write_bytes(version_2(release, variables))
    np.testing.assert_array_equal(cdflib.CDF(path).varget("grid"), records["grid"])
    assert_same_bits(records_of(path, probe), records)
