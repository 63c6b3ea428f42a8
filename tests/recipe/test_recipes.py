import re
from pathlib import Path

import pandas as pd
import pytest

import magcat
from magcat.recipe.parsing import read_recipe
from magcat.simulate import simulate_wind, write_omni2

RECIPE = """
[[step]]
run = "ingest"
paths = "raw/*.dat"
to = "omni"

[[step]]
run = "export"
store = "omni"
to = "omni.csv"
start = 2003-01-02
"""


@pytest.fixture
def recipe(tmp_path):
    folder = tmp_path / "my [2003] work"
    write_omni2(folder / "raw", simulate_wind("2003-01-01", "2003-01-03"))
    (folder / "recipe.toml").write_text(RECIPE)
    return folder / "recipe.toml"


def test_paths_start_from_the_recipe_however_it_was_saved(recipe):
    recipe.write_text(RECIPE.replace("to =", "To ="), "utf-8-sig", newline="\r\n")
    assert magcat.run(recipe).results[1].rows == 24
    assert pd.read_csv(recipe.parent / "omni.csv").time[0].startswith("2003-01-02T00:30")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"export"', '"exprot"', "step 2: there is no step 'exprot'; did you mean export"),
        ("start", "strat", "step 2: there is no setting 'strat'; did you mean start"),
        ("2003-01-02", '"02/01/2003"', "step 2: start: .* year first"),
        ('to = "omni.csv"', "", "step 2: to is required"),
        ('store = "omni"', 'store = "omin"', "no earlier step makes it"),
        ('to = "omni.csv"', 'to = "gs://bucket/a.csv"', "s3:// URLs are supported"),
        ('"omni.csv"', r'"out\new.csv"', "step 2: to: .* not with a backslash"),
        ('"omni.csv"', r"'out\a.csv'", "not with a backslash"),
        ('"omni.csv"', '"C:/out/a.csv"', "no drive"),
        ('"omni.csv"', '"$SCRATCH/a.csv"', "variables are not expanded"),
        ('"omni.csv"', '"a.csv "', "remove the space"),
        ('"omni.csv"', '""', "to: the path is empty"),
        ('"omni.csv"', '"{sc}.csv"', "has no list of that name"),
        ('"omni.csv"', "2003", "step 2: to: Input is not a valid path"),
        ("[[step]]", "[step]", "not valid TOML"),
        ("[[step]]", "[[steps]]", "outside any .*did you mean step"),
        ("2003-01-02", "2003-01", "'start = 2003-01'; .* needs quotes"),
    ],
)
def test_every_step_is_checked_before_any_runs(recipe, right, wrong, message):
    recipe.write_text(RECIPE.replace(right, wrong))
    with pytest.raises(magcat.MagcatError, match=message):
        magcat.run(recipe)
    assert not (recipe.parent / "omni").exists()


def test_a_number_may_stand_for_text_and_an_odd_name_that_exists_is_taken(recipe):
    (recipe.parent / "$odd").mkdir()
    recipe.write_text(RECIPE.replace('to = "omni"', 'to = "$odd/a"\nspacecraft = 1', 1))
    (recipe.parent / "omni").mkdir()
    arguments = read_recipe(recipe)[0].arguments
    assert (arguments["spacecraft"], arguments["to"]) == ("1", recipe.parent / "$odd" / "a")


def test_a_bad_file_fails_the_run_but_not_the_later_steps(recipe):
    (recipe.parent / "raw" / "bad.dat").write_text("<html></html>")
    with pytest.raises(magcat.IncompleteError, match=r"step 1 \(ingest\)"):
        magcat.run(recipe)
    assert (recipe.parent / "omni.csv").exists()


@pytest.mark.parametrize(
    "shipped", sorted((Path(__file__).parents[2] / "pipelines").glob("*.toml"))
)
def test_init_copies_a_valid_recipe_and_spares_an_edited_one(shipped, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = magcat.init(shipped.stem).recipe
    for own_list in re.findall(r'reference = \["(.*\.csv)"', copy.read_text()):
        Path(own_list).parent.mkdir(parents=True, exist_ok=True)
        Path(own_list).touch()
    assert read_recipe(copy)[0].name in ("fetch", "ingest")
    copy.write_text("# edited")
    with pytest.raises(magcat.MagcatError, match="exists already"):
        magcat.init(shipped.stem)
    assert copy.read_text() == "# edited"


REPEATED = """
[each]
sc = ["C1", "C2", "C4"]

[[step]]
run = "ingest"
paths = ["raw/{sc}*", "{other}"]
to = "{sc}"

[[step]]
run = "regions.train"
stores = ["{sc}"]
only = ["c1", "C3", "C4"]
to = "model"

[[step]]
run = "info"
path = "C3"
only = "C3"
"""


@pytest.mark.parametrize(
    ("usual", "typed"),
    [("", ""), ('to = "{sc}"', 'to = "{ SC }"'), ('["c1", "C3", "C4"]', '"c1, C3,C4"')],
)
def test_each_repeats_steps_and_list_entries(recipe, usual, typed):
    recipe.write_text(REPEATED.replace(usual, typed))
    *ingests, train = (call.arguments for call in read_recipe(recipe))
    assert [step["to"].name for step in ingests] == ["C1", "C2", "C4"]
    assert [path.name for path in ingests[1]["paths"]] == ["C2*", "{other}"]
    assert [path.name for path in train["stores"]] == ["C1", "C4"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('["{sc}"]', '"{sc}"', "step 2: stores holds {sc}, so it must be a list"),
        ('"C2"', '"C1"', "different values"),
        ("[each]", "[each]\nyear = [2003]", "takes one list"),
    ],
)
def test_an_unclear_repeat_is_refused(recipe, right, wrong, message):
    recipe.write_text(REPEATED.replace(right, wrong))
    with pytest.raises(magcat.MagcatError, match=message):
        read_recipe(recipe)
