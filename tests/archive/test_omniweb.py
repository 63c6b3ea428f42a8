import numpy as np
import pytest

import magcat
from archive_files import nanoseconds, records_of, refusal

pytestmark = pytest.mark.usefixtures("threaded_client")

# OMNIWeb's label and format, and the column of NASA's whole file that it is cut from.
HOURLY = [
    ("YEAR", "I4", 1),
    ("DOY", "I4", 2),
    ("Hour", "I3", 3),
    ("BX, nT (GSE, GSM)", "F6.1", 13),
    ("BZ, nT (GSE)", "F6.1", 15),
    ("BY, nT (GSM)", "F6.1", 16),
    ("BZ, nT (GSM)", "F6.1", 17),
    ("SW Plasma Temperature, K", "F9.0", 23),
    ("SW Proton Density, N/cm^3", "F6.1", 24),
    ("SW Plasma Speed, km/s", "F6.0", 25),
    ("Flow pressure", "F6.2", 29),
    ("sigma-V, km/s", "F6.0", 32),
    ("E elecrtric field", "F7.2", 36),
    ("Plasma Beta", "F7.2", 37),
    ("Alfen mach number", "F6.1", 38),
    ("Kp index", "I3", 39),
    ("Dst-index, nT", "I6", 41),
    ("AE-index, nT", "I5", 42),
]
MINUTES = [("Year", "I4"), ("Day", "I4"), ("Hour", "I3"), ("Minute", "I3"), ("SYM/H, nT", "I6")]


def listing(folder, items, rows, name="omni"):
    lines = [f"{n:2} {label:30}{form:10}" for n, (label, form, *_) in enumerate(items, 1)]
    head = "  FORMAT OF THE SUBSETTED FILE\n    \n    ITEMS                      FORMAT   \n     \n"
    (folder / f"{name}.fmt").write_text(head + "\n".join(lines))
    (folder / f"{name}.lst").write_text("".join(f"{row}\n" for row in rows))
    return folder / f"{name}.lst"


def test_a_listing_cut_from_a_real_year_gives_that_years_values(tmp_path, real_data):
    year = real_data / "omni/omni2_2001.dat"
    cells = [line.split() for line in year.read_text().splitlines()]
    rows = [" ".join(row[column - 1] for *_, column in HOURLY) for row in cells]
    got, whole = records_of(listing(tmp_path, HOURLY, rows)), records_of(year)

    assert got.keys() - whole.keys() == {"bz_gse", "omniweb_sigma_v_km_s"}
    for name in got.keys() & whole.keys():
        np.testing.assert_array_equal(got[name], whole[name], name)
    sigma = np.array([row[31] for row in cells], float)
    assert (sigma == 9999).any()
    np.testing.assert_array_equal(
        got["omniweb_sigma_v_km_s"], np.where(sigma < 9999, sigma, np.nan)
    )


def test_a_real_listing_holds_just_its_columns_and_gse_is_not_gsm(tmp_path, real_data):
    pair = sorted((real_data / "omni").glob("omni_min_def*"))
    magcat.ingest(pair, to=tmp_path / "s")
    got, raw = magcat.open(tmp_path / "s"), np.loadtxt(pair[1], np.float32)

    assert set(got) == {"bz_gse", "vx"}
    assert got.time[1] == np.datetime64("2000-01-09T00:01:30")
    np.testing.assert_array_equal(got.bz_gse, np.where(raw[:, 4] > 9999, np.nan, raw[:, 4]))
    np.testing.assert_array_equal(got.vx, np.where(raw[:, 5] > 99999, np.nan, raw[:, 5]))


def test_the_alpha_ratio_has_a_shorter_fill_than_its_format(tmp_path):
    items = [*MINUTES[:4], ("Na/Np Ratio", "F7.3")]
    got = records_of(listing(tmp_path, items, ["2003 1 0 0 0.125", "2003 1 0 1 9.999"]))
    np.testing.assert_array_equal(got["omniweb_na_np_ratio"], [0.125, np.nan])


def test_five_minutes_are_told_from_the_rows(tmp_path):
    got = records_of(listing(tmp_path, MINUTES, ["2003 1 0 0 -5", "2003 1 0 5 99999"]))
    assert got["time"][0] == nanoseconds("2003-01-01T00:02:30")
    np.testing.assert_array_equal(got["sym_h"], [-5, np.nan])


@pytest.mark.parametrize(
    ("items", "rows", "cause"),
    [
        (MINUTES, ["2003 1 0 0 1 2", "2003 1 0 1 1 2"], "6 columns, but its .fmt names 5"),
        (MINUTES, ["2003 1 0 0 1"], "single time"),
        (HOURLY[:4], ["2003 1 0 1.5", "2003 2 0 1.5"], "1,440 minutes apart"),
        (MINUTES[1:], ["1 0 0 1", "1 0 1 1"], "does not name the year"),
        ([], ["2003 1 0 0 1"], "does not list columns"),
    ],
)
def test_an_unclear_listing_is_refused(tmp_path, items, rows, cause):
    assert cause in refusal(listing(tmp_path, items, rows))


def test_a_listing_needs_its_fmt_and_blanks_no_column_of_a_store(tmp_path):
    rows = ["2003 1 0 0 1", "2003 1 0 1 1"]
    magcat.ingest([listing(tmp_path, MINUTES, rows)], to=tmp_path / "s")
    other = listing(tmp_path, [*MINUTES[:4], ("AE-index, nT", "I6")], rows, "other")
    with pytest.raises(magcat.IncompleteError, match=r"differs from the store's .* in ae, sym_h"):
        magcat.ingest([other], to=tmp_path / "s")
    other.with_suffix(".fmt").unlink()
    assert "other.fmt, which is not beside it" in refusal(other)
