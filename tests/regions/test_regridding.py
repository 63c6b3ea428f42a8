import numba
import numpy as np
import pytest

from magcat.regions import vector_math
from magcat.regions.catalog import Status
from magcat.regions.lanes import LANES, load, store
from magcat.regions.regridding import Grid, flux_floor, regrid

GRID = Grid(93, 24000, 26)
TABLE = np.geomspace(10, 26000, 38)


def one(flux, energy=TABLE, volts=0.0, floor=1e-3):
    log_flux, status = regrid(flux[None], energy[None], np.array([volts]), GRID, floor)
    return log_flux.reshape(len(flux), -1), status[0]


def power_law(energy=TABLE):
    """Log flux is linear in both pitch and log energy, so that interpolation is exact."""
    return 10 ** (0.05 * np.arange(12))[:, None] * 1e9 * energy**-1.5


def test_log_and_exp_agree_with_numpy():
    @numba.njit
    def log10(x):
        out = np.zeros(len(x) + 1, np.float32)
        for i in range(0, len(x), LANES):
            store(out, i, len(x) - i, vector_math.log10(load(x, i, len(x) - i, 10)))
        return out

    exp = numba.vectorize(lambda x: vector_math.exp(x))
    x = np.geomspace(1e-30, 1e30, 100_001, dtype=np.float32)
    np.testing.assert_allclose(log10(x), [*np.log10(x, dtype=float), 0], rtol=2e-7, atol=1e-7)
    x = np.linspace(-59, 59, 100_001, dtype=np.float32)
    np.testing.assert_allclose(exp(x), np.exp(x, dtype=float), rtol=5e-6)
    assert (exp(np.float32([-1e30, -np.inf])) < 1e-25).all()


def test_any_table_in_any_order_gives_what_numpy_interpolates():
    rng = np.random.default_rng(0)
    flux, energy = np.full((90, 12, 44), np.nan), np.full((90, 44), np.nan)
    volts, expected = rng.uniform(-5, 60, 90), []
    for i in range(90):
        table = TABLE * rng.uniform(0.98, 1.06, len(TABLE))
        values = 10 ** rng.uniform(4, 8, (12, len(table)))
        places = rng.choice(44, len(table), replace=False)
        places = [places, np.sort(places), np.sort(places)[::-1]][i % 3]
        energy[i, places], flux[i][:, places] = table, values
        measured_at = GRID.energies + volts[i]
        rows = [np.interp(np.log(measured_at), np.log(table), row) for row in np.log10(values)]
        expected.append(rows + 2 * np.log10(GRID.energies / measured_at))
    log_flux, status = regrid(flux, energy, volts, GRID, 1.0)
    np.testing.assert_allclose(log_flux.reshape(90, 12, 26), expected, atol=1e-4)
    assert (status == Status.OK).all()


@pytest.mark.parametrize(("pitches", "bins", "points"), [(1, 2, 2), (3, 17, 16), (30, 300, 33)])
@pytest.mark.parametrize("records", [0, 1, 3])
def test_no_size_is_special(records, pitches, bins, points):
    grid, table = Grid(100, 10_000, points), np.geomspace(10_001, 99, bins)
    logs = np.random.default_rng(0).uniform(1, 38, (records, pitches, bins))
    found, status = regrid(10**logs, np.tile(table, (records, 1)), np.zeros(records), grid, 1.0)
    at, known = np.log(grid.energies), np.log(table[::-1])
    expected = [np.interp(at, known, row[::-1]) for row in logs.reshape(-1, bins)]
    np.testing.assert_allclose(found.ravel(), np.ravel(expected), atol=2e-3)
    assert status.tolist() == [Status.OK] * records


def test_arrays_that_do_not_belong_together_are_refused():
    with pytest.raises(ValueError, match="differ in records or bins"):
        one(power_law(), TABLE[1:])
    with pytest.raises(ValueError, match="differ in records or bins"):
        regrid(np.ones((2, 12, 38)), TABLE[None], np.zeros(2), GRID, 1.0)


@pytest.mark.parametrize("volts", [np.nan, np.inf, -np.inf, 1e30, -1e30])
def test_a_senseless_potential_leaves_a_record_incomplete(volts):
    assert one(power_law(), volts=volts)[1] == Status.INCOMPLETE


def test_a_charged_spacecraft_sees_the_same_maxwellian():
    # Liouville: phase-space density is kept along the way in, and energy flux is E² times it.
    table, volts, temperature = np.geomspace(10, 26000, 400), 40.0, 3000.0
    flux = np.where(table > volts, table**2 * np.exp(-(table - volts) / temperature), 1e12)
    log_flux, _ = one(np.tile(flux, (3, 1)), table, volts)
    truth = np.log10(GRID.energies**2 * np.exp(-GRID.energies / temperature))
    np.testing.assert_allclose(log_flux[1], truth, atol=1e-3)


def test_the_papers_correction_shifts_the_energies_alone():
    log_flux, _ = regrid(power_law()[None], TABLE[None], np.array([40.0]), GRID, 1e-3, False)
    expected = np.log10(power_law(GRID.energies + 40))
    np.testing.assert_allclose(log_flux.reshape(12, 26), expected, atol=1e-4)


def test_photoelectrons_are_never_interpolated_from():
    flux = power_law()
    flux[:, TABLE < 900] = 1e20
    assert one(flux, volts=900)[0].max() < 6


@pytest.mark.parametrize("hole", [np.s_[4], np.s_[3:6], np.s_[:, 20], np.s_[5, 15:30]])
@pytest.mark.parametrize("missing", [np.nan, np.inf])
def test_holes_are_filled_in_log_flux_and_flagged(hole, missing):
    flux = power_law()
    flux[hole] = missing
    log_flux, status = one(flux)
    assert status == Status.FILLED
    np.testing.assert_allclose(log_flux, np.log10(power_law(GRID.energies)), atol=1e-4)


def test_a_missing_end_row_takes_its_neighbour():
    flux = power_law()
    flux[0] = np.nan
    log_flux, status = one(flux)
    assert status == Status.FILLED
    np.testing.assert_array_equal(log_flux[0], log_flux[1])


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (10, 23000, Status.OK),
        (10, 20000, Status.FILLED),
        (110, 26000, Status.FILLED),
        (10, 10000, Status.INCOMPLETE),
        (200, 26000, Status.INCOMPLETE),
    ],
)
def test_a_short_table_is_not_quietly_extended(low, high, expected):
    table = np.geomspace(low, high, 38)
    assert one(power_law(table), table)[1] == expected


def test_a_hole_in_the_table_is_flagged():
    assert one(power_law(), np.where((TABLE > 500) & (TABLE < 1500), np.nan, TABLE))[1] == 1


def test_too_much_missing_is_incomplete():
    flux = power_law()
    flux[:5] = np.nan
    assert one(flux)[1] == Status.INCOMPLETE
    assert one(power_law(), TABLE * np.nan)[1] == Status.INCOMPLETE
    assert one(power_law(), TABLE * 0)[1] == Status.INCOMPLETE
    assert one(power_law(), TABLE * np.inf)[1] == Status.INCOMPLETE
    assert one(power_law(), -TABLE, volts=-1e5)[1] == Status.INCOMPLETE


def test_no_counts_is_a_value_at_the_floor():
    log_flux, status = one(np.zeros((12, 38)), volts=30, floor=1000)
    assert status == Status.OK
    np.testing.assert_allclose(log_flux, 3, atol=1e-6)


def test_the_floor_comes_from_counts_within_the_grid():
    flux = np.where(TABLE < 90, 1e-9, 50.0) * np.array([0, 1, np.nan])[:, None]
    assert flux_floor(flux[None], TABLE[None], GRID) == 50
