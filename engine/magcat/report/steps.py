"""The report step."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.oval import shipped
from magcat.report import output
from magcat.runtime import ON_WORKERS, step_with
from magcat.times import Time, time_range
lazy from magcat.report.document import Note
lazy from magcat.report.oval import outline
lazy from magcat.report.regions.outline import Subjects
lazy from magcat.report.rendering import render


@dataclass(frozen=True)
class Reported:
    file: Location
    folder: Location
    synthetic: bool
    figures: int
    tables: int
    warnings: list[str]

    def __str__(self) -> str:
        lines = [
            f"{self.file}: a report{' on synthetic data' * self.synthetic}",
            f"  {self.figures} figures and {self.tables} tables, also in {self.folder}",
        ]
        return "\n".join(lines + [f"  warning: {warning}" for warning in self.warnings])


@step_with(*ON_WORKERS)
def report(
    paths: Annotated[list[Location], Field(min_length=1)],
    *,
    to: Location,
    start: Time = None,
    stop: Time = None,
    spectrogram_start: Time = None,
    spectrogram_stop: Time = None,
    moved: list[Location] | None = None,
    reference_note: str = "",
    omni: Location | None = None,
    boundaries: Location | None = None,
    images: Location | None = None,
) -> Reported:
    """Show models, catalogs and scores on one HTML page, and save its figures for print.

    Parameters
    ----------
    paths
        Models, catalogs, boundary stores and files of scores. Several region models are
        compared, and the region catalogs of one model are shown together.
    to
        The page. Figures and tables go in the folder NAME-figures beside it. Only an earlier
        report is overwritten.
    start
        Use the catalogs' records from this time (UTC).
    stop
        Use the catalogs' records up to this time, which is excluded.
    spectrogram_start
        Where a region catalog's spectrogram begins. By default it shows the six hours with most
        variety.
    spectrogram_stop
        Where the spectrogram ends.
    moved
        A store of distributions or potential that is no longer where classify found it.
    reference_note
        How the reference's labels were made, for the page to say wherever it names them.
    omni
        For the oval: the OMNI store.
    boundaries
        For the oval: a store of observed boundaries to compare with.
    images
        For the oval: the store of images that the boundaries came from.
    """
    output.check_page(to)
    wanted = time_range(start, stop)
    subjects = Subjects([shipped.locate(path) for path in paths], moved or [])
    oval_stores = {"omni": omni, "boundaries": boundaries, "images": images}
    if not subjects.others and (given := [name for name, path in oval_stores.items() if path]):
        raise MagcatError(f"--{given[0]} is for the oval, and no path given is of the oval")
    sections = subjects.sections(wanted, (spectrogram_start, spectrogram_stop), reference_note)
    if subjects.others:
        sections += outline.sections(subjects.others, wanted, **oval_stores)
    with TemporaryDirectory() as drafts:
        names = output.save(to, render(to.stem, sections, Path(drafts)), Path(drafts))
    blocks = [block for section in sections for block in section.blocks]
    return Reported(
        file=to,
        folder=output.folder_of(to),
        synthetic=any(section.synthetic for section in sections),
        figures=sum(name.endswith(".pdf") for name in names),
        tables=sum(name.endswith(".csv") for name in names),
        warnings=[block.text for block in blocks if isinstance(block, Note) and block.warning],
    )
