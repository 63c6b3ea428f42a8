import gzip
import io
import tarfile
import tempfile

import pytest

from archive_files import assert_same_bits, records_of, refusal
from magcat.archive.products import shipped_products
from magcat.archive.reading import survey
from magcat.errors import MagcatError
from magcat.simulate import simulate_tail, write_cdf, write_cef

LONG = "CSA_Download_20260101_1200/" + "C4_CP_EFW_L3_P/" * 8


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    efw = simulate_tail("2003-08-01", "2003-08-01 00:10", seed=0, spacecraft="C4").efw
    return write_cef(folder, efw), write_cdf(folder, efw)


def write_tar(path, members):
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


@pytest.mark.parametrize("name", ["delivery.tgz", "delivery.tar.gz", "delivery.tar", "data"])
def test_a_delivery_gives_what_its_files_give(tmp_path, files, monkeypatch, name):
    cef, cdf = (path.read_bytes() for path in files)
    header, until, records = cef.partition(b"DATA_UNTIL")
    wanted = {
        f"{LONG}a.cef": cef,
        "../b.cdf": cdf,
        "c.cef.gz": gzip.compress(cef),
        "d.cef": b'INCLUDE = "later.ceh"\n' + until + records,
    }
    others = {
        "caveats.cef": cef.replace(b"C4_CP_EFW_L3_P", b"C4_CQ_EFW_INST"),
        "README.txt": b"hello",
        "._a.cef": b"\0\5\26\7",
        "headers/later.ceh": header,
    }
    (tmp_path / "in/temp").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "in/temp"))
    path = write_tar(tmp_path / "in" / name, wanted | others)
    assert [
        (held.member, held.dataset, held.product) for held in survey(path, shipped_products())
    ] == [
        *((member, "C4_CP_EFW_L3_P", "efw-potential") for member in wanted),
        ("caveats.cef", "C4_CQ_EFW_INST", None),
    ]
    for member in wanted:
        assert_same_bits(records_of(path, member=member), records_of(files[0]))
    assert [found for found in tmp_path.rglob("*") if found.is_file()] == [path]


@pytest.mark.parametrize("name", ["empty.tgz", "empty.tar"])
def test_an_empty_delivery_holds_nothing(tmp_path, name):
    assert survey(write_tar(tmp_path / name, {}), shipped_products()) == []


@pytest.mark.parametrize("name", ["cut.tgz", "cut.tar"])
def test_a_delivery_cut_anywhere_is_refused(tmp_path, files, name):
    path = write_tar(tmp_path / name, {file.name: file.read_bytes() for file in files})
    whole = path.read_bytes()
    for length in range(512, len(whole.rstrip(b"\0")) + 512 * (name == "cut.tar"), 256):
        path.write_bytes(whole[:length])
        with pytest.raises(MagcatError, match="cut short"):
            survey(path, shipped_products())


def test_a_damaged_tar_header_does_not_hide_the_files_behind_it(tmp_path, files):
    path = write_tar(tmp_path / "x.tar", dict.fromkeys(["a.cef", "b.cef"], files[0].read_bytes()))
    path.write_bytes(path.read_bytes().replace(b"b.cef", b"B.cef"))
    with pytest.raises(MagcatError, match="not all of its files can be reached"):
        survey(path, shipped_products())


def test_a_delivery_with_a_wrong_checksum_is_refused_whole(tmp_path, files):
    """The checksum is met while the last member is read, and must not pass for its fault alone."""
    for padding in range(0, 2**16, 2**11):
        members = {
            "a.cef": files[0].read_bytes(),
            "pad": bytes(padding),
            "b.cdf": files[1].read_bytes(),
        }
        data = bytearray(write_tar(tmp_path / "x.tgz", members).read_bytes())
        data[-8] ^= 1
        (tmp_path / "x.tgz").write_bytes(data)
        with pytest.raises(MagcatError, match="damaged gzip"):
            survey(tmp_path / "x.tgz", shipped_products())


def test_a_bad_member_is_named(tmp_path, files):
    path = write_tar(tmp_path / "x.tgz", {"a.cef": files[0].read_bytes()[:-20]})
    with pytest.raises(MagcatError, match=r"^a\.cef: cut short"):
        records_of(path, member="a.cef")


@pytest.mark.parametrize("name", ["x.cdf", "x.cef.gz", "x.tgz", "omni2_2000.dat"])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b" \r\n", "it is empty"),
        (gzip.compress(b""), "it is empty"),
        (b"\n<!DOCTYPE html><html><body>404 Not Found</body></html>", "HTML"),
        (b'{"error": "no data"}', "neither a CDF, a CEF nor a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "not text, and it is neither a CDF nor a tar"),
        (b"PK\3\4\0", "zip"),
        ("2000 1 0".encode("utf-16"), "UTF-16"),
        (bytes(100_000), "zero bytes"),
        (b"\x1f\x8b", "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_failed_download_leaves_is_named(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    assert cause in refusal(tmp_path / name)


def test_a_missing_file_is_a_message(tmp_path):
    assert "No such file" in refusal(tmp_path / "gone.cdf")
