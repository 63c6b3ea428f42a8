"""The page and the folder beside it."""

import pandas as pd
import pytest

import magcat
from magcat import MagcatError
from magcat.report import output

MODEL = ["figure-2-examples", "figure-4-loss", "figure-5-embedding", "figure-6-means"]
MODEL += ["figure-7-probability", "accuracy", "calibration", "outliers"]
CATALOG = ["coverage", "occurrence", "spectra-by-year-1", "drift-energy", "drift-flux"]
CATALOG += ["map-xy", "map-xz", "map-yz", "spectrogram-1"]


def test_every_figure_is_saved_for_print_and_says_that_it_is_synthetic(page):
    names = [f"model-{name}" for name in MODEL] + [f"catalog-{name}" for name in CATALOG]
    assert {path.stem for path in page.folder.glob("*.pdf")} == set(names)
    for name in names:
        assert b"SYNTHETIC" in (page.folder / f"{name}.png").read_bytes()
        assert b"/Type3" not in (page.folder / f"{name}.pdf").read_bytes()
    assert page.synthetic
    assert "The PEACE team" in page.file.read_text()


def test_no_cell_of_a_table_runs_as_a_formula(page):
    assert page.tables > 10
    for path in page.folder.glob("*.csv"):
        table = pd.read_csv(path)
        texts = [*table.columns, *table.select_dtypes(exclude="number").stack().dropna()]
        assert not [text for text in texts if text.startswith(("=", "+", "@"))]
        assert set(table.data) == {"synthetic"}


def save(folder, **files):
    drafts = folder / f"drafts{len(list(folder.iterdir()))}"
    drafts.mkdir()
    for name, text in files.items():
        (drafts / name).write_text(text)
    output.save(folder / "r.html", "<p>", drafts)
    return {path.name: path.read_text() for path in (folder / "r-figures").glob("[!.]*")}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    save(tmp_path, old="1", kept="1", edited="1")
    (tmp_path / "r-figures/mine").touch()
    (tmp_path / "r-figures/edited").write_text("by hand")
    assert save(tmp_path, kept="2") == {"kept": "2", "mine": "", "edited": "by hand"}
    with pytest.raises(MagcatError, match=r"edited: .* has changed since"):
        save(tmp_path, kept="3", edited="3")
    assert (tmp_path / "r-figures/kept").read_text() == "2"
    (tmp_path / "r.html").write_text("<p>with my notes")
    with pytest.raises(MagcatError, match=r"r\.html: .* has changed since"):
        output.check_page(tmp_path / "r.html")


def test_what_cannot_be_shown_is_refused_and_nothing_is_written(mission, tmp_path):
    def refuses(cause, path=mission.model, **options):
        with pytest.raises(MagcatError, match=cause):
            magcat.report(path, **{"to": tmp_path / "r.html"} | options)

    (tmp_path / "mine.html").write_text("<p>mine")
    (tmp_path / "cut.json").write_text('{"model": ')
    refuses("holds something else", to=tmp_path / "mine.html")
    refuses("must end in .html", to=tmp_path / "r.pdf")
    refuses("no such model or catalog", tmp_path / "absent")
    refuses("not a magcat model", mission.reference)
    refuses("cut short", tmp_path / "cut.json")
    refuses("distributions", mission.store)
    refuses("--omni is for the oval", omni=mission.store)
    refuses("it needs a region catalog", spectrogram_start="2003")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.json", "mine.html"]
