"""Saving a report over its own earlier output, and over nothing else."""

from pathlib import Path

from magcat.errors import MagcatError
from magcat.files import Location
from magcat.runtime.ledger import Ledger


def folder_of(page: Location) -> Location:
    return page.with_name(f"{page.stem}-figures")


def check_page(page: Location) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise MagcatError(f"{page}: the name must end in .html")
    Ledger.of(page).require([page])
    if folder_of(page).exists() and not folder_of(page).is_dir():
        raise MagcatError(f"{folder_of(page)}: is a file, where the report's figures would go")


def save(page: Location, html: str, drafts: Path) -> list[str]:
    """Publish the files in `drafts` and then the page, and give those files' names."""
    figures, files = Ledger(folder_of(page) / ".magcat-report"), sorted(drafts.iterdir())
    for earlier in folder_of(page).glob("*"):
        figures.claim(earlier)
    figures.publish(files)
    (drafts / page.name).write_text(html)
    Ledger.of(page).publish([drafts / page.name])
    return [file.name for file in files]
