import numpy as np
import pytest

import magcat
from archive_files import assert_same_bits, nanoseconds, records_of, refusal
from magcat.simulate import simulate_wind, write_circles

pytestmark = pytest.mark.usefixtures("threaded_client")

CLEAN = """time,mlt,poleward,equatorward
2001-03-31 04:00,0,71.5,60.25
2001-03-31 04:00,23,72.5,
2001-03-31 04:02,12,78,74
"""
HEADER = "time,mlt,poleward,equatorward\n"


def saved(folder, text):
    (folder / "mine.csv").write_bytes(text.encode())
    return folder / "mine.csv"


def test_each_point_goes_to_its_frame_and_hour(tmp_path):
    got = records_of(saved(tmp_path, CLEAN))
    expected = np.full((2, 2, 24), np.nan)
    expected[:, 0, 0], expected[0, 0, 23], expected[:, 1, 12] = (71.5, 60.25), 72.5, (78, 74)

    np.testing.assert_array_equal(got["time"], nanoseconds("2001-03-31T04:00", "2001-03-31T04:02"))
    np.testing.assert_array_equal([got["poleward"], got["equatorward"]], expected)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy poleward boundaries\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace("2001-03-31", "31.03.2001"),
        CLEAN.replace(HEADER, "Date,UT,MLT (h),OCB [deg],EAB [deg]\n").replace("31 ", "31,"),
        CLEAN.replace(" ", "T").replace(",\n", ",-999\n").replace(",", "  "),
        CLEAN.replace(",0,", ",24,") + CLEAN,
        CLEAN.replace("time,mlt", "time (UT),mlt (local time)"),
        "time,poleward_mlt0,poleward_mlt12,poleward_mlt23,equatorward_mlt12,equatorward_mlt0\n"
        "2001-03-31T04:02Z,,78,NaN,74\n2001-03-31T04:00Z,71.5,,72.5,,60.25",
    ],
)
def test_other_spellings_read_the_same(tmp_path, text):
    assert_same_bits(records_of(saved(tmp_path, text)), records_of(saved(tmp_path, CLEAN)))


def test_sector_centres_are_interpolated_around_the_clock_but_not_over_gaps(tmp_path):
    mlt = np.delete(np.arange(24) + 0.5, 10)
    latitude = 70 + 5 * np.cos(mlt / 4)
    rows = [f"2001-03-31,{m},{value},60\n" for m, value in zip(mlt, latitude, strict=True)]
    rows += ["2001-04-01,23.8,70,60\n", "2001-04-01,6.4,75,60\n"]
    got = records_of(saved(tmp_path, HEADER + "".join(rows)))["poleward"]

    expected = np.full((2, 24), np.nan)
    expected[0] = np.interp(np.arange(24), mlt, latitude, period=24)
    expected[0, [10, 11]], expected[1, [0, 6]] = np.nan, (70, 75)
    np.testing.assert_allclose(got, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("71.5", "18.5"), "line 2: the poleward '18.5' is not a latitude from 40"),
        (CLEAN.replace("78", "-78"), "line 4: the poleward '-78' is southern"),
        (CLEAN.replace("78", "7B"), "'7B' is not a number"),
        (CLEAN.replace(",12,", ",180,"), "'180' is not an hour"),
        (CLEAN.replace("poleward,equatorward", "equatorward,poleward"), "swapped"),
        (CLEAN.replace("04:02,12", "04:00,0"), "lines 2 and 4 give different latitudes"),
        (CLEAN.replace("03-31", "04/03/2001").replace("2001-", ""), "day or the month first"),
        (CLEAN.replace("mlt", "sector"), "none is known as mlt"),
        *(
            (CLEAN.replace("time", f"time ({zone})"), f"is in {zone}; give the times in UTC")
            for zone in (
                "EST",
                "LT",
                "BJT",
                "TAI",
                "Europe/Oslo",
                "UTC+05:30",
                "+08:00",
                "est",
                "UTC+0:30",
            )
        ),
        ("time mlt poleward equatorward\n2001-03-31 1 60", "line 2 has 3 cells"),
        ("time,poleward_24,equatorward_24\n2001-03-31,70,60", "up to but not 24"),
        ("time,mlt,north,south\n2001-03-31,1,70,60", "time, mlt, poleward and equatorward"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, text, cause):
    assert cause in refusal(saved(tmp_path, text))


@pytest.mark.parametrize("remark", ["YYYY-MM-DDT hh:mm", "TEXT", "UTC not local", "UTC+00:00"])
def test_a_remark_on_the_times_is_no_zone(tmp_path, remark):
    text = CLEAN.replace(",", ";").replace("time", f"time ({remark})")
    assert len(records_of(saved(tmp_path, text))["time"]) == len(
        records_of(saved(tmp_path, CLEAN))["time"]
    )


def test_an_export_comes_back_as_it_was_and_still_synthetic(tmp_path):
    wind = simulate_wind("2001-03-01", "2001-03-02")
    write_circles(tmp_path / "raw", wind)
    magcat.ingest([tmp_path / "raw"], to=tmp_path / "circles")
    magcat.export(tmp_path / "circles", to=tmp_path / "all.csv")
    result = magcat.ingest([tmp_path / "*.csv"], to=tmp_path / "own")

    before, after = (magcat.open(tmp_path / name) for name in ("circles", "own"))
    assert after.equals(before[["poleward", "equatorward"]])
    assert result.title == "synthetic boundary-list"
