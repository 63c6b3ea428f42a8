import numpy as np
import pytest
from scipy import constants

from archive_files import PROBE, cef_text, describe, records_of, refusal
from magcat.archive.units import ENERGY_FLUX, ratio

SPECTRA = """
name = "spectra"
extends = "shared/distributions"
datasets = "PROBE"
cadence = "4s"
time.source = "time_tags"
attrs = { instrument = "probe", grid = { low = 10, high = 1000, bins = 4 } }
dimensions = { pitch.values = [45, 135], bin.size = 200 }
variables.energy.source = "energy"
variables.flux.source = "data"
"""
DENSITY, KT = 0.5, 800.0
ENERGY = np.geomspace(0.5, 20_000, 200)


def maxwellian():
    """The phase-space density in s^3/m^6, and the number flux in 1/(m^2 s sr J)."""
    mass, kt, energy = constants.m_e, KT * constants.e, ENERGY * constants.e
    f = DENSITY * 1e6 * (mass / (2 * np.pi * kt)) ** 1.5 * np.exp(-energy / kt)
    return f, f * (2 * energy / mass) / mass


F, J = maxwellian()
GIVEN = {
    "s^3/km^6": F * 1e18,
    "s^3/cm^6": F * 1e-12,
    "s3 m-6": F,
    "#/cm^2-s-str-keV": J * 1e-4 * constants.e * 1e3,
    "s!E-1!Ncm!E-2!Nster!E-1!NkeV!E-1!N": J * 1e-4 * constants.e * 1e3,
    "(cm^2 s sr MeV)^-1": J * 1e-4 * constants.e * 1e6,
    "particles m^-2 s^-1 sr^-1 eV^-1": J * constants.e,
    "eV/(m^2 s sr eV)": J * ENERGY * constants.e,
    "keV/(cm^2 s sr eV)": J * ENERGY * constants.e * 1e-4 * 1e-3,
}


def spectra(folder, units, values, energy_units="eV", energy=ENERGY):
    variables = {
        "energy": f"VALUE_TYPE = FLOAT\nSIZES = 200\nUNITS = {energy_units}",
        "data": f'VALUE_TYPE = FLOAT\nSIZES = 2, 200\nUNITS = "{units}"\nFILLVAL = -1',
    }
    record = ", ".join(["2003-08-01T00:00:00Z", *map(str, [*energy, *values, -1, *values[1:]])])
    (folder / "a.cef").write_text(cef_text(variables, [record]))
    return folder / "a.cef"


def assert_is_the_maxwellian(got):
    flux, x = got["flux"][0], ENERGY / KT
    thermal_speed = np.sqrt(2 * KT * constants.e / constants.m_e) * 100
    expected = DENSITY * thermal_speed / (2 * np.pi**1.5) * x**2 * np.exp(-x)
    np.testing.assert_allclose(flux[0], expected, rtol=1e-5)
    np.testing.assert_allclose(got["energy"][0], ENERGY, rtol=1e-6)
    assert np.isnan(flux[1, 0])


@pytest.mark.parametrize("units", GIVEN)
def test_any_form_of_a_maxwellian_gives_its_energy_flux(tmp_path, units):
    path = spectra(tmp_path, units, GIVEN[units], "keV", ENERGY / 1000)
    assert_is_the_maxwellian(records_of(path, describe(tmp_path, SPECTRA)))


@pytest.mark.parametrize("units", ["", "cm^-2 s^-1 sr^-1"])
def test_a_flux_of_doubtful_units_is_read_only_as_the_description_says(tmp_path, units):
    path = spectra(tmp_path, units, GIVEN["#/cm^2-s-str-keV"])
    assert "may be energy flux or not" in refusal(path, describe(tmp_path, SPECTRA))
    told = describe(tmp_path, SPECTRA + 'variables.flux.given_in = "1/(cm^2 s sr keV)"')
    assert_is_the_maxwellian(records_of(path, told))


@pytest.mark.parametrize(
    ("units", "description", "cause"),
    [
        ("counts", SPECTRA, "is in counts, but the description expects"),
        ("1/(cm^2 s keV)", SPECTRA, "cannot be converted"),
        ("s^3/m^6", SPECTRA + "variables.flux.scale = 1e3", "as a float without a scale"),
        ("s^3/m^6", SPECTRA.replace("{ instr", '{ species = "ion", instr'), "mass is unknown"),
    ],
    ids=range(4),
)
def test_what_cannot_be_converted_is_refused(tmp_path, units, description, cause):
    assert cause in refusal(spectra(tmp_path, units, F), describe(tmp_path, description))


@pytest.mark.parametrize(
    ("given", "wanted", "expected"),
    [
        ("Kev cm^-2 s^-1 sr^-1 Kev^-1", ENERGY_FLUX, 1),
        ("keV/cm2/s/sr/keV", ENERGY_FLUX, 1),
        ("MK", "eV", constants.k * 1e6 / constants.e),
        ("particles cm^-3", "#/cc", 1),
        ("m**-3", "cm^{-3}", 1e-6),
        ("km s^-1", "m/s", 1000),
        ("km", "Re", 1 / 6371.2),
        ("Degrees", "degrees", 1),
        ("nT", "nPa", None),
        ("10^-3 V", "V", None),
        ("1e3 m", "m", None),
        ("log10(eV)", "eV", None),
        ("keV)", "eV", None),
    ],
)
def test_spellings(given, wanted, expected):
    assert ratio(given, wanted) == (expected and pytest.approx(expected))


def test_a_text_table_is_converted_from_the_units_that_it_is_given_in(tmp_path):
    (tmp_path / "a.dat").write_text("2003 1 1.5\n2003 2 2.5\n")
    description = PROBE.partition("time =")[0] + (
        "columns = 3\ntime = { year.column = 1, day.column = 2, tag = 'centre' }\n"
        'variables.t = { column = 3, fill = nan, given_in = "keV", units = "eV", description = "" }'
    )
    got = records_of(tmp_path / "a.dat", describe(tmp_path, description))
    assert got["t"].tolist() == [1500, 2500]
