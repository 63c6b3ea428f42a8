"""Every step by name, with its home and summary, so that listing them imports none of them."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Command(NamedTuple):
    home: str
    summary: str
    in_recipes: bool = True

    def load(self) -> Callable[..., Any]:
        return resolve_name(self.home)


COMMANDS = {
    "demo": Command(
        "magcat.demo:demo", "Make both catalogs from a small synthetic mission.", False
    ),
    "init": Command("magcat.recipe.steps:init", "Copy a shipped recipe here, to edit.", False),
    "run": Command("magcat.recipe.steps:run", "Run the steps of a recipe.", False),
    "products": Command(
        "magcat.archive.steps:products", "List the products that ingest recognises."
    ),
    "fetch": Command("magcat.archive.download.steps:fetch", "Download a product from its archive."),
    "ingest": Command("magcat.archive.steps:ingest", "Add archive files to a store."),
    "regions.train": Command(
        "magcat.regions.steps.train:train", "Find the populations in distributions."
    ),
    "regions.evaluate": Command(
        "magcat.regions.steps.evaluate:evaluate", "Score a model on days that it never saw."
    ),
    "regions.classify": Command("magcat.regions.steps.classify:classify", "Make a region catalog."),
    "regions.name": Command("magcat.regions.steps.name:name", "Rename or merge populations."),
    "oval.extract": Command("magcat.oval.steps.extract:extract", "Find boundaries in images."),
    "oval.train": Command("magcat.oval.steps.train:train", "Fit the oval to boundaries and OMNI."),
    "oval.predict": Command("magcat.oval.steps.predict:predict", "Make an oval catalog."),
    "oval.experiments": Command(
        "magcat.oval.steps.experiments:experiments", "Run the experiments of Han et al."
    ),
    "join": Command("magcat.analysis.joining:join", "Add OMNI and the oval to a region catalog."),
    "query": Command("magcat.analysis.querying:query", "List the intervals that meet filters."),
    "export": Command(
        "magcat.export.steps:export",
        "Write a store or catalog as Parquet, CSV, VOTable or ISTP CDF.",
    ),
    "report": Command("magcat.report.steps:report", "Show models and catalogs as an HTML page."),
    "info": Command("magcat.upkeep.describing:info", "Describe a store, a catalog or a model."),
    "verify": Command("magcat.upkeep.verifying:verify", "Check every chunk of a store."),
    "clean": Command("magcat.upkeep.cleaning:clean", "Remove data that is no longer used."),
}

GROUPS = {
    "regions": "Plasma regions from electron distributions (Bakrania et al. 2020).",
    "oval": "The auroral oval from the solar wind (Han et al. 2020).",
}
