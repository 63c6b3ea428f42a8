import os
import re
import time
from pathlib import Path

import numpy as np
import pytest

import magcat
from archive_server import Reply
from magcat.archive.download.connection import TRIES
from magcat.archive.download.folder import Note
from magcat.recipe.parsing import read_recipe
from magcat.simulate import simulate_wind, uvi_times, write_omni2, write_uvi
from magcat.simulate.uvi_files import write_polar_day
from magcat.times import iso, to_ns

pytestmark = pytest.mark.usefixtures("threaded_client")

MMS = "mms/mms1/fpi/fast/l2/des-moms"
POLAR = {
    "po_level1_uvi": "uvi/uvi_level1",
    "po_or_def": "orbit/def_or",
    "po_or_pre": "orbit/pre_or",
    "po_at_def": "orbit/def_at",
    "po_at_pre": "orbit/pre_at",
    "po_pa_def": "orbit/def_pa",
}


@pytest.fixture(scope="module")
def cdf(tmp_path_factory):
    """Sound, though of no product."""
    folder, time = tmp_path_factory.mktemp("cdf"), np.array([to_ns("2000")])
    return write_polar_day(folder, "any", time, {"DSP_ANGLE": np.ones(1)}).read_bytes()


def mms_path(stamp, version):
    return f"{MMS}/{stamp[:4]}/{stamp[4:6]}/mms1_fpi_fast_l2_des-moms_{stamp}0000_v{version}.cdf"


def fetch_mms(start="2015-12-01", stop="2015-12-03", **options):
    return magcat.fetch("mms-des-fast", spacecraft="MMS1", start=start, stop=stop, **options)


def downloads():
    return sorted(path.name for path in Path("downloads").glob("[!.]*"))


def serve_omni(archive, start, stop):
    for path in write_omni2(Path("made"), simulate_wind(start, stop)):
        archive.files[f"omni/low_res_omni/{path.name}"] = path.read_bytes()


def test_the_highest_version_of_each_file_is_taken_once(archive, cdf):
    newest = [mms_path("2015120100", "3.10.0"), mms_path("2015120102", "3.3.0")]
    others = [mms_path("2015120100", "3.9.0"), mms_path("2015120300", "3.3.0")]
    archive.files = dict.fromkeys(newest + others, cdf)
    result = fetch_mms("2015-11-30")

    assert downloads() == [Path(path).name for path in newest]
    assert result.no_data == {"MMS1_fpi_fast_l2_des-moms": ["2015-11-30", "2015-12-02"]}
    assert len(archive.requests) == len(set(archive.requests))
    archive.requests.clear()
    fetch_mms("2015-11-30")
    assert archive.requests == []

    archive.files[mms_path("2015120102", "3.4.0")] = cdf
    assert fetch_mms(refresh=True).downloaded == [Path(mms_path("2015120102", "3.4.0")).name]


def test_a_few_hours_bring_the_days_files_once(archive, cdf):
    archive.files = {mms_path(f"20151201{hour:02}", "3.3.0"): cdf for hour in (0, 4, 8)}
    hours = "2015-12-01 03:00", "2015-12-01 05:00"
    assert len(fetch_mms(*hours).downloaded) == 3

    archive.requests.clear()
    assert (fetch_mms(*hours).downloaded, archive.requests) == ([], [])


def test_a_cut_file_is_never_kept_and_one_on_disk_does_not_count(archive, cdf):
    paths = [mms_path(f"20151201{hour:02}", "3.3.0") for hour in (0, 2, 4)]
    names = [Path(path).name for path in paths]
    archive.files = dict(zip(paths, [cdf[:-9], cdf, cdf], strict=True))
    with pytest.raises(magcat.IncompleteError, match="cut short"):
        fetch_mms()
    assert downloads() == names[1:]

    archive.files[paths[0]] = cdf
    Path("downloads", names[2]).write_bytes(cdf[:-9])
    assert fetch_mms().downloaded == [names[0], names[2]]


@pytest.mark.parametrize(
    ("files", "scripts", "cause"),
    [
        (["mms/moved/a.cdf"], {}, "404"),
        ([mms_path("2015120100", "1")], {"2015/12/": [Reply(status=404)] * 9}, "404"),
        ([f"{MMS}/00readme.txt"], {}, "lists no file or year"),
        ([f"{MMS}/2015/12/renamed.cdf"], {}, "no file in .* is named like"),
        ([], {"2015/12/": [Reply(b"<html>Back soon</html>")] * 2 * TRIES}, "not a list of files"),
    ],
)
def test_a_broken_archive_is_not_taken_for_days_without_data(archive, files, scripts, cause):
    archive.files, archive.scripts = dict.fromkeys(files, b""), scripts
    with pytest.raises(magcat.IncompleteError, match=cause) as caught:
        fetch_mms()
    assert (len(caught.value.result.failed), caught.value.result.no_data) == (2, {})


def test_real_files_make_the_same_store_as_by_hand(archive, real_data):
    path = real_data / "mms/mms1_fpi_fast_l2_des-moms_20151201020000_v3.3.0.cdf"
    archive.files[f"{MMS}/2015/12/{path.name}"] = path.read_bytes()
    minutes = real_data / "omni/omni_min2020_head.asc"
    archive.files["omni/high_res_omni/monthly_1min/omni_min202001.asc"] = minutes.read_bytes()
    fetch_mms(into="mms")
    magcat.fetch("omni-1min", start="2020-01-05", stop="2020-01-06", into="omni")

    assert downloads() == []
    for store, file in {"mms": path, "omni": minutes}.items():
        magcat.ingest([file], to=f"{store}-by-hand")
        assert magcat.open(store).equals(magcat.open(f"{store}-by-hand"))


def test_polar_comes_with_its_pointing_definitive_before_predicted(archive):
    start, stop = "1997-01-31", "1997-02-02"
    times = uvi_times(start, stop, every="6h", burst=1)
    for path in write_uvi(Path("made"), simulate_wind(start, stop), times, faults=False).paths:
        dataset, day, _ = path.name.rsplit("_", 2)
        for kind in {dataset, dataset.replace("or_def", "or_pre")}:
            if (kind, day) != ("po_or_def", "19970201"):
                name = path.name.replace(dataset, kind)
                archive.files[f"polar/{POLAR[kind]}/1997/{name}"] = path.read_bytes()
    result = magcat.fetch("polar-uvi", start=start, stop=stop, into="uvi")

    orbits = [name for name in result.downloaded if name.startswith("po_or")]
    assert orbits == ["po_or_def_19970131_v01.cdf", "po_or_pre_19970201_v01.cdf"]
    assert (result.ingested.records, result.ingested.lacking) == (len(times), {})
    assert (downloads(), result.dropped) == ([], 8)
    archive.requests.clear()
    magcat.fetch("polar-uvi", start=start, stop=stop, to="elsewhere", into="uvi")
    assert archive.requests == []


def test_a_year_that_may_still_grow_is_asked_for_again_after_a_day(archive):
    year = iso(time.time_ns())[:4]
    serve_omni(archive, "2003-01-01", "2003-01-02")
    serve_omni(archive, f"{year}-01-01", f"{year}-01-02")

    def downloaded():
        return magcat.fetch("omni-hourly", start="2003", stop="2100").downloaded

    assert downloaded() == ["omni2_2003.dat", f"omni2_{year}.dat"]
    assert downloaded() == []
    (file,) = Path("downloads/.magcat").glob("*.jsonl")
    notes = [Note.model_validate_json(line) for line in file.read_text().strip().split("\n")]
    aged = [note.model_copy(update={"time": note.time - 90_000}) for note in notes]
    file.write_text("\n".join(note.model_dump_json() for note in aged) + '\n{"about": "torn')
    assert downloaded() == [f"omni2_{year}.dat"]


@pytest.mark.parametrize("is_ingested", [False, True])
def test_a_users_file_from_before_the_year_ended_is_completed_and_kept(archive, is_ingested):
    (path,) = write_omni2(Path("downloads"), simulate_wind("2003-01-01", "2003-01-02"))
    os.utime(path, ns=(to_ns("2003-01-03"),) * 2)
    own = path.read_bytes()
    if is_ingested:
        magcat.ingest([path], to="omni")
    serve_omni(archive, "2003-01-01", "2003-01-05")
    for _ in range(2):
        magcat.fetch("omni-hourly", start="2003", stop="2004", into="omni")

    assert (magcat.open("omni").sizes["time"], len(archive.asked(".dat"))) == (96, 1)
    assert [kept.read_bytes() for kept in path.parent.glob("*.replaced")] == [own]


def test_refresh_sets_aside_an_edited_download_and_no_other(archive):
    serve_omni(archive, "2003-12-31", "2004-01-02")
    magcat.fetch("omni-hourly", start="2003", stop="2005")
    Path("downloads/omni2_2003.dat").write_text("edited")
    serve_omni(archive, "2003-12-30", "2004-01-03")
    result = magcat.fetch("omni-hourly", start="2003", stop="2005", refresh=True)
    (kept,) = Path("downloads").glob("*.replaced")
    assert kept.read_text() == "edited"
    assert f"kept as {kept.name}" in str(result)


def test_a_store_knows_a_renamed_file_by_its_records(archive):
    (path,) = write_omni2(Path("made"), simulate_wind("2003-01-01", "2003-01-05"))
    magcat.ingest([path.rename("wind.dat")], to="omni")
    magcat.fetch("omni-hourly", start="2003", stop="2003-01-05", into="omni")
    assert archive.requests == []
    with pytest.raises(magcat.MagcatError, match=r"holds .*omni-hourly, not omni-1min"):
        magcat.fetch("omni-1min", start="2003", stop="2004", into="omni")


def test_a_users_description_says_where_its_files_are(archive):
    serve_omni(archive, "2003-01-01", "2003-01-02")
    archive.files = {"omni/extended/omni2_2003.dat": next(iter(archive.files.values()))}
    text = 'name = "extended"\nextends = "omni-hourly"\ndownload.paths = "omni/%s/omni2_%%Y.dat"'
    Path("own.toml").write_text(text % "extended")
    assert magcat.fetch("own.toml", start="2003", stop="2004", into="s").ingested.records == 24
    Path("own.toml").write_text(text % "..")
    with pytest.raises(magcat.MagcatError, match="must be like"):
        magcat.fetch("own.toml", start="2003", stop="2004")


def uncommented(name):
    recipe = magcat.init(name).recipe
    recipe.write_text(re.sub(r'(?m)^# (?=\[\[|\w+ = ")', "", recipe.read_text()))
    return recipe


@pytest.mark.parametrize(
    "name",
    [
        *("bakrania-2020", "cluster-regions", "han-2020", "uvi-boundaries"),
        *("omni-only", "omni-oval", "omni-oval-model", "mms-regions"),
    ],
)
def test_each_mission_recipe_has_downloads_to_switch_on(archive, name):
    Path("data/mms").mkdir(parents=True)
    Path("data/mms/reference-regions.csv").touch()
    fetches = [call for call in read_recipe(uncommented(name)) if call.name == "fetch"]
    assert fetches
    assert all(call.function(**call.arguments, dry_run=True).to_do for call in fetches)


def test_a_recipe_goes_on_from_a_store_whose_raw_files_were_dropped(archive):
    serve_omni(archive, "2003-12-31", "2004-01-02")
    steps = [
        'run = "fetch"\nproduct = "omni-hourly"\nto = "raw"\ninto = "omni"',
        'run = "ingest"\npaths = "raw"\nto = "omni"',
        'run = "export"\nstore = "omni"\nto = "omni.csv"',
    ]
    Path("work").mkdir()
    Path("work/r.toml").write_text(
        "\n[[step]]\n".join(["[fetch]\nstart = 2003\nstop = 2005", *steps])
    )
    for _ in range(2):
        assert magcat.run("work/r.toml").results[2].rows == 48
    assert len(archive.requests) == 3
    assert list(Path("work/raw").glob("*.dat")) == []


@pytest.mark.deploy
def test_the_store_may_lie_on_s3(archive, bucket):
    serve_omni(archive, "2003-01-01", "2003-01-02")
    for folder in ("downloads", "elsewhere"):
        magcat.fetch("omni-hourly", start="2003", stop="2004", to=folder, into=bucket / "omni")
    assert (magcat.open(bucket / "omni").sizes["time"], downloads()) == (24, [])
    assert len(archive.asked(".dat")) == 1
