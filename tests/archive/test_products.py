import pickle
import re
from pathlib import Path

import cdflib
import numpy as np
import pytest

import magcat
from archive_files import PROBE, describe, nanoseconds, records_of
from magcat.archive.products import load_product, shipped_products
from magcat.archive.reading import survey
from magcat.archive.schemas import schema_of
from magcat.errors import MagcatError
from magcat.store import Schema, open_store
from magcat.times import HOUR
from support import write_store

MANUAL = Path(__file__).parents[2] / "docs/new-mission.md"


@pytest.mark.parametrize("product", shipped_products(), ids=lambda product: product.name)
def test_a_shipped_product_is_whole(product):
    assert load_product(product.name) == pickle.loads(pickle.dumps(product))
    schema = schema_of(product, "", False)
    assert Schema.model_validate_json(schema.model_dump_json()) == schema
    assert schema.attrs["credit"]
    for variable in schema.variables.values():
        assert variable.attrs["units"]
        assert variable.attrs["description"]
        assert "flag_meanings" not in variable.attrs or "int" in variable.dtype
    pages = "".join(page.read_text() for page in MANUAL.parent.glob("*.md"))
    assert [name for name in [product.name, *schema.variables] if f"`{name}`" not in pages] == []


def test_a_product_is_found_by_a_dataset_id_in_any_case():
    assert load_product("c4_cp_pea_pitch_spin_deflux").name == "peace-pitch-spin"
    assert load_product("MMS3_FPI_BRST_L2_DES-MOMS").name == "mms-des-burst"
    assert load_product("OMNI_HRO2_5MIN").name == "omni-5min"
    with pytest.raises(MagcatError, match="did you mean omni-hourly"):
        load_product("omni-horly")


def test_settings_are_checked_and_leave_the_shipped_product_alone():
    circles = load_product("circles-wic")
    defaults = {"max_merit": 5, "min_sectors": 12, "pole_inside": True}
    typed = circles.with_settings({"max_merit": "4.5", "pole_inside": "false"})
    assert typed.settings == defaults | {"max_merit": 4.5, "pole_inside": False}
    assert load_product("circles-wic").settings == defaults
    with pytest.raises(MagcatError, match="did you mean max_merit"):
        circles.with_settings({"merit": 4})
    with pytest.raises(MagcatError, match="min_sectors"):
        circles.with_settings({"min_sectors": 25})
    with pytest.raises(MagcatError, match="has no settings"):
        load_product("omni-1min").with_settings({"max_merit": 4})


def test_a_description_saved_on_windows_is_the_same(tmp_path):
    (tmp_path / "w.TOML").write_bytes(PROBE.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_product(str(tmp_path / "w.TOML")) == describe(tmp_path)


FAULTS = {
    "variables.level: unknown key 'unit'; did you mean units?": PROBE.replace(
        'units = "V"', 'unit = "V"'
    ),
    "name: Field required": PROBE.replace('name = "probe"', ""),
    "name: 'my probe' must be one word": PROBE.replace('"probe"', '"my probe"'),
    "not valid TOML": PROBE.replace('"probe"', "“probe”"),
    "use straight quotes": PROBE.replace('"V"', "“V”"),
    "write a path with /": r'extends = "C:\Users\me\base.toml"',
    "no-break space": PROBE.replace("name = ", "name =\xa0"),
    "flag_values: 300 does not fit int8": PROBE.replace('"int8"', '"int8", flag_values.a = 300'),
    "spells one word twice": PROBE.replace('"int8"', '"int8", flag_values = { a = 1, A = 2 }'),
    "scale must be a number other than 0": PROBE.replace('"V"', '"V", scale = 0'),
    "minimum is above maximum": PROBE.replace('"V"', '"V", minimum = nan'),
    "'int' is not a type": PROBE.replace("int8", "int"),
    "there is no [dimensions.rho]": PROBE.replace('["row"', '["rho"'),
    "give either size or values": PROBE.replace("size = 2,", ""),
    "'4 weeks' is not a duration": 'span = "4 weeks"' + PROBE,
    "needs a cadence": PROBE.replace('"time_tags"', '"time_tags", tag = "start"'),
    "needs flux over pitch and bin": 'kind = "distributions"' + PROBE,
    "attrs.usable.variable must name": 'attrs.usable.variable = "x"' + PROBE,
    'needs flux.units = "keV/(cm^2 s sr keV)"': 'extends = "peace-pitch-spin"\n'
    'variables.flux.units = "s^3/km^6"',
    "s^3/km^6 is not a spelling of": 'extends = "peace-pitch-spin"\n'
    'variables.flux.source_units = "s^3/km^6"',
    'needs position.units = "Re"': 'extends = "fgm-spin"\nvariables.position.units = "km"',
    "needs attrs.regions": 'extends = "grmb"\nattrs.regions = [{ name = "a", labels = "LOB" }]',
    "write {spacecraft} in each dataset": 'spacecraft = ["A", "B"]' + PROBE,
    "did you mean omni-5min?": 'extends = "omni-5mins"',
    "bx needs a column from 1 to 46": 'extends = "omni-1min"\nvariables.bx.column = 47',
    "variables.n needs its fill": 'extends = "omni-1min"\n'
    'variables.n = { column = 9, units = "1", description = "N" }',
    "time.tag must say": 'name = "t"\ndatasets = "t"\ncolumns = 2\ntime.year.column = 1\n'
    'variables.n = { column = 2, fill = nan, units = "1", description = "N" }',
    "circular": 'extends = "product.toml"',
    "larger than 1 MiB": "#" * 2**21,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_named_in_one_line(tmp_path, cause):
    with pytest.raises(MagcatError) as caught:
        describe(tmp_path, FAULTS[cause])
    assert re.fullmatch(rf".*product\.toml: .*{re.escape(cause)}.*", str(caught.value))


def example(name):
    return re.search(rf'(?s)```toml\n(name = "{name}".*?)```', MANUAL.read_text())[1]


@pytest.mark.usefixtures("threaded_client")
def test_the_manuals_description_takes_another_mission_to_a_catalog(tmp_path, real_data):
    (path,) = (real_data / "hope").iterdir()
    (tmp_path / "hope.toml").write_text(example("hope"))
    store, model, catalog = tmp_path / "hope", tmp_path / "hope.safetensors", tmp_path / "regions"
    magcat.ingest([path], product=tmp_path / "hope.toml", to=store)
    got, cdf = magcat.open(store), cdflib.CDF(path)
    number_flux, kev = cdf["FEDU"], cdf["HOPE_ENERGY_Ele"][:, None] / 1000
    expected = np.where(number_flux < 0, np.nan, number_flux * kev)
    np.testing.assert_allclose(got.flux, expected, rtol=1e-6)
    assert np.array_equal(got.time, cdflib.cdfepoch.to_datetime(cdf["Epoch_Ele"]))

    # A hundred records are too few to train on, so the model sees them 15 times over.
    real = open_store(store)
    records = real.select().read(real.schema.variables)
    copies = {name: np.concatenate([values] * 15) for name, values in records.items()}
    copies["time"] = copies["time"] + np.repeat(np.arange(15) * HOUR, 100)
    longer = write_store(tmp_path / "copies", real.schema, copies)
    magcat.regions.train(longer, to=model, epochs=10, seeds=1, folds=0)
    magcat.regions.classify(store, model=model, to=catalog)
    labels = magcat.open(catalog)
    assert np.array_equal(labels.time, got.time)
    starts_high = cdf["HOPE_ENERGY_Ele"].min(axis=1) > 400  # a fifth do, and miss much of the grid
    assert np.array_equal(labels.status == magcat.regions.Status.INCOMPLETE, starts_high)
    assert (labels.population[~starts_high] > 0).mean() > 0.9


def test_the_manuals_description_reads_a_real_listing(tmp_path, real_data):
    (path,) = (real_data / "omni").glob("*.lst")
    got = records_of(path, describe(tmp_path, example("wind-listing")))
    assert got["time"][1] == nanoseconds("2000-01-09T00:01:30")
    assert (got["bz"][1], got["vx"][1]) == pytest.approx((-1.58, -410.6))


def test_every_real_file_is_recognised_or_refused_for_a_true_reason(real_data):
    outcomes = {
        "cut-short": "cut short",
        r"\.csv$": "neither a table of numbers nor a list of boundaries",
        r"\.fmt$": "neither a CDF, a CEF nor a table",
        "dis-moms": "mms-dis-moments",
        "fast_l2_des": "mms-des-fast",
        "brst_l2_des": "mms-des-burst",
        "omni2_": "omni-hourly",
        "omni_min": "omni-1min",
        "image_": "circles-image",
        "wic_": "circles-wic",
        "coho": "undescribed",
    }
    for folder in ("omni", "mms", "boundaries"):
        for path in filter(Path.is_file, (real_data / folder).rglob("*")):
            name = str(path.relative_to(real_data))
            try:
                (holding,) = survey(path, shipped_products())
                outcome = holding.product or "undescribed"
                assert holding.product or path.name.lower().startswith(holding.dataset.lower())
            except MagcatError as error:
                outcome = str(error)
            assert next(outcomes[key] for key in outcomes if re.search(key, name)) in outcome, name
