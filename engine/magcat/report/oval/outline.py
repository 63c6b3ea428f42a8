"""From the oval's models, stores and results to the sections of the page."""

from collections.abc import Sequence

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.modelfile import load_model
from magcat.oval.steps.stores import open_boundaries, open_omni
from magcat.report.document import Section, numbered, titled
from magcat.report.oval.catalog_section import catalog_section
from magcat.report.oval.model_section import model_section
from magcat.store import open_store
from magcat.times import Range
lazy from magcat.report.oval.experiments_section import experiments_section
lazy from magcat.report.oval.frames import images_section
lazy from magcat.report.oval.observed import observed_section


def sections(
    paths: Sequence[Location],
    wanted: Range,
    omni: Location | None = None,
    boundaries: Location | None = None,
    images: Location | None = None,
) -> list[Section]:
    """A section for each path. The named stores stand in for those that the paths record."""
    wind = open_omni(omni) if omni else None
    observed = open_boundaries(boundaries) if boundaries else None
    moved = [open_store(images, "images")] if images else []
    made = []
    for place, (title, path) in enumerate(titled(paths).items(), 1):
        name = numbered("oval", place, len(paths))
        if path.is_file():
            made.append(_of_file(name, title, path))
            continue
        store = open_store(path)
        if store.schema.kind not in ("oval_catalog", "boundaries", "images"):
            raise MagcatError(
                f"{path}: holds {store.schema.kind} ({store.schema.title}); reports are for "
                "models, catalogs, boundaries and images"
            )
        if not store.select(*wanted).rows:
            raise MagcatError(f"{path}: has no records between start and stop; {store.period}")
        if store.schema.kind == "oval_catalog":
            made.append(catalog_section(name, title, store, wanted, wind, observed))
        elif store.schema.kind == "boundaries":
            made.append(observed_section(name, title, store, wanted, moved))
        else:
            made.append(images_section(name, title, store, wanted))
    return made


def _of_file(name: str, title: str, path: Location) -> Section:
    model = load_model(path)
    if model.kind == "oval":
        return model_section(name, title, model)
    if model.kind != "oval_experiments":
        raise MagcatError(f"{path}: holds a model for {model.kind}, which has no report")
    return experiments_section(name, title, model)
