import gzip
import re

import numpy as np
import pandas as pd
import pytest

from archive_files import assert_same_bits, nanoseconds, read_whole, records_of, refusal, save_cdf
from magcat.archive.products import load_product

# From NASA's format notes: our name, the column from 1, the fill, and the name in the CDFs.
HOURLY = """bx 13 999.9 BX_GSE, by 16 999.9 BY_GSM, bz 17 999.9 BZ_GSM, temperature 23 9999999 T,
    density 24 999.9 N, speed 25 9999 V, pressure 29 99.99 Pressure, electric_field 36 999.99 E,
    beta 37 999.99 Beta, mach 38 999.9 Mach_num, kp 39 99 KP, dst 41 99999 DST, ae 42 9999 AE,
    pc 52 999.9 PC_N_INDEX, al 53 99999 AL_INDEX, au 54 99999 AU_INDEX"""
MINUTES = """bx 15 9999.99 BX_GSE, by 18 9999.99 BY_GSM, bz 19 9999.99 BZ_GSM,
    speed 22 99999.9 flow_speed, density 26 999.99 proton_density, temperature 27 9999999 T,
    pressure 28 99.99 Pressure, electric_field 29 999.99 E, beta 30 999.99 Beta,
    mach 31 999.9 Mach_num, ae 38 99999 AE_INDEX, al 39 99999 AL_INDEX, au 40 99999 AU_INDEX,
    sym_d 41 99999 SYM_D, sym_h 42 99999 SYM_H, asy_d 43 99999 ASY_D, asy_h 44 99999 ASY_H,
    pc 45 999.99 PC_N_INDEX"""
LAYOUTS = {
    "omni-hourly": (HOURLY, 55, 60),
    "omni-1min": (MINUTES, 46, 1),
    "omni-5min": (MINUTES, 49, 5),
}


def columns_of(product):
    for entry in LAYOUTS[product][0].split(","):
        name, column, fill, source = entry.split()
        yield name, int(column) - 1, float(fill), source


def by_pandas(path, product):
    table = pd.read_csv(path, sep=r"\s+", header=None)
    cadence = LAYOUTS[product][2]
    minutes = table[2] * 60 + (table[3] if cadence < 60 else 0) + cadence / 2
    time = pd.to_datetime(
        (table[0] * 1000 + table[1]).astype(str), format="%Y%j"
    ) + pd.to_timedelta(minutes, "min")
    expected = {"time": time.to_numpy("M8[ns]").view(np.int64)}
    for name, column, fill, _ in columns_of(product):
        values = table[column].where(table[column] != fill)
        if name == "kp":
            values = values // 10 + (values % 10).map({0: 0, 3: 1 / 3, 7: 2 / 3})
        expected[name] = values.to_numpy(np.float32)
    return expected


def made_up_rows(product):
    """Thirty rows on the last day of a leap year. The second has every fill."""
    _, width, cadence = LAYOUTS[product]
    rows = np.random.default_rng(0).integers(-900, 900, (30, width)) / 100
    minutes = np.arange(30) * cadence
    rows[:, :4] = np.c_[[2000] * 30, 365 + minutes // 1440, minutes // 60 % 24, minutes % 60]
    for name, column, fill, _ in columns_of(product):
        rows[:, column] = np.resize([0, 3, 7, 33, 90], 30) if name == "kp" else rows[:, column]
        rows[1, column] = fill
    return rows


def as_text(rows):
    return "".join(
        " ".join(f"{value:{'4.0f' if place < 4 else '7.2f'}}" for place, value in enumerate(row))
        + "\n"
        for row in rows
    )


CLEAN = as_text(made_up_rows("omni-hourly"))


def parted(separator, text=CLEAN):
    return "".join(separator.join(line.split()) + "\n" for line in text.splitlines())


@pytest.fixture
def save(tmp_path):
    def save(text, name="omni.dat"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "product"),
    [
        *((f"omni2_{year}.dat", "omni-hourly") for year in (2000, 2001, 2002)),
        ("extended/omni2_2000.dat", "omni-hourly"),
        ("omni_min2020_head.asc", "omni-1min"),
    ],
)
def test_real_files_agree_with_pandas(real_data, name, product):
    contents, got = read_whole(real_data / "omni" / name)
    assert_same_bits(got, by_pandas(real_data / "omni" / name, product))
    assert (contents.schema.title, contents.version) == (product, ())


def test_the_first_real_hour_of_2000(real_data):
    got = records_of(real_data / "omni/omni2_2000.dat")
    assert got["time"][0] == nanoseconds("2000-01-01T00:30")
    first = [got[name][0] for name in ("bz", "speed", "kp", "dst", "ae")]
    assert first == pytest.approx([1.6, 675, 5 + 1 / 3, -46, 517])


@pytest.mark.parametrize(
    ("product", "dataset"),
    [
        ("omni-hourly", "omni2_h0_mrg1hr"),
        ("omni-1min", "omni_hro_1min"),
        ("omni-5min", "omni_hro_5min"),
    ],
)
def test_text_and_cdf_give_the_same_bits(save, tmp_path, product, dataset):
    rows = made_up_rows(product)
    text, from_text = read_whole(save(as_text(rows)))
    assert_same_bits(from_text, by_pandas(tmp_path / "omni.dat", product))
    variables = {name: np.int32(rows[:, n]) for n, name in enumerate(["YR", "Day", "HR", "Minute"])}
    variables |= {
        source: np.float32(rows[:, column]) for _, column, _, source in columns_of(product)
    }
    cdf, from_cdf = read_whole(
        save_cdf(tmp_path / "x_v01.cdf", dataset, variables, {"Data_version": "1"})
    )
    assert_same_bits(from_cdf, from_text)
    assert (cdf.schema, cdf.version) == (text.schema, ())


@pytest.mark.parametrize("product", ["omni-1min", "omni-5min"])
def test_the_alpha_ratio_of_hro2_is_not_taken_for_the_pc_index(save, tmp_path, product):
    rows = made_up_rows(product)
    expected = records_of(save(as_text(rows))) | {"pc": np.full(30, np.nan, np.float32)}
    modified = re.sub(r"(?m)^((?: *\S+){44}) +\S+", r"\1  0.040", parted(" ", as_text(rows)))
    assert_same_bits(records_of(save(modified)), expected)
    variables = {name: np.int32(rows[:, n]) for n, name in enumerate(["YR", "Day", "HR", "Minute"])}
    variables |= {
        source: np.float32(rows[:, column]) for _, column, _, source in columns_of(product)
    }
    variables["NaNp_Ratio"] = variables.pop("PC_N_INDEX")
    path = save_cdf(tmp_path / "x.cdf", product.replace("-", "_hro2_"), variables)
    assert_same_bits(records_of(path), expected)


SPELLINGS = {
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n \n"),
    "title and header": f"OMNI 2000 2001\nYEAR DOY\n{' '.join(map(str, range(1, 56)))}\n{CLEAN}",
    "OMNIWeb's header": f"YEAR DOY HR {' '.join(map(str, range(1, 53)))}\n{CLEAN}",
    "latin-1 title": ("Données\n" + CLEAN).encode("latin-1"),
    "comments": "# one\n" + CLEAN.replace("\n", " # two, 2.5\n# three\n"),
    "tabs": parted("\t"),
    "commas": parted(","),
    "commas and spaces": parted(", "),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', parted(",")),
    "padded by a spreadsheet": "OMNI,,,\n" + parted(",").replace("\n", ",,\n,,,,\n"),
    "semicolons and decimal commas": parted(";").replace(".", ","),
    "tabs and decimal commas": parted("\t").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', parted(",")),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_records(save, spelling):
    assert_same_bits(records_of(save(SPELLINGS[spelling])), records_of(save(CLEAN)))


FAULTS = {
    "cut short: line 30 has 50 columns, not 55": CLEAN[: -5 * 8 - 1],
    "cut short: its last line stops inside a number": CLEAN[:-2],
    "gzip data stop before their end": gzip.compress(CLEAN.encode())[:-30],
    "line 31 has 46 columns, not 55": CLEAN + as_text(made_up_rows("omni-1min")),
    "line 1, column 1: '2OOO' is not a number": "2OOO" + CLEAN[4:],
    "line 2, column 25: '' is not a number": parted(",").replace(",9999.00,", ",,", 1),
    "without thousands separators": parted("\t").replace("9999.00", "9,999", 1),
    "comma in 9,999 could mark decimals or thousands": re.sub(r"\.\d+", "", parted("\t")).replace(
        "\t9999\t", "\t9,999\t"
    ),
    "both commas and points (9.999)": parted(";", CLEAN * 10).replace(".", ",")
    + parted(";").replace(".", ",").replace(";9999,00", ";9.999"),
    "line 1, column 4: '' is not a number": "2000,1,0" + "," * 51 + ",1\n" + parted(","),
    "it holds averages": "".join(
        f"2000 {day} 0{CLEAN[14:].partition('\n')[0]}\n" for day in (1, 2, 3)
    ),
    "line 1 is a damaged row": CLEAN.replace(".", ";", 1),
    "line 31, column 1: '#N/A' is not a number": CLEAN + "#N/A" + CLEAN[4:],
    "impossible day 366": CLEAN.replace("2000  366", "2001  366"),
    "no product fits a table of 56 columns": CLEAN.replace("\n", " 1\n"),
    "longer than the limit": "1 " * 40_000,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_refused_with_its_cause(save, cause):
    assert cause in refusal(save(FAULTS[cause]))


def test_a_value_above_its_fill_is_kept(save):
    cells = CLEAN.partition("\n")[0].split()
    cells[28], cells[36] = "120.50", "1500.00"
    got = records_of(save(" ".join(cells) + "\n"))
    assert (got["pressure"][0], got["beta"][0]) == (120.5, 1500)


def test_a_first_row_of_mostly_nan_is_no_title(save):
    got = records_of(save("2000 1 0" + " NaN" * 37 + " -46" + " NaN" * 14 + "\n" + CLEAN))
    assert (got["time"][0], got["dst"][0]) == (nanoseconds("2000-01-01T00:30"), -46)


@pytest.mark.parametrize("product", LAYOUTS)
def test_a_fill_that_a_spreadsheet_rounded_is_still_missing(save, product):
    got = records_of(save(as_text(made_up_rows(product).round())))
    assert [name for name, values in got.items() if not np.isnan(values[1])] == ["time"]


def test_a_file_of_another_resolution_is_refused(save):
    assert "55 columns (omni-1min has 46)" in refusal(save(CLEAN), load_product("omni-1min"))


def test_a_file_of_many_blocks_loses_no_row(save):
    got = records_of(save(CLEAN * 400))
    assert_same_bits(got, {name: np.tile(x, 400) for name, x in records_of(save(CLEAN)).items()})


def test_a_comment_marks_a_file_as_synthetic(save):
    schema = read_whole(save("# SYNTHETIC data\n" + CLEAN))[0].schema
    assert schema.synthetic
    assert "credit" not in schema.attrs
    assert not read_whole(save(CLEAN))[0].schema.synthetic
