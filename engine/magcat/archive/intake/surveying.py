"""Learn what files hold: from their headers or, to spare opening them, from what is known."""

from functools import partial

from magcat.archive.identity import parse_name
from magcat.archive.intake.batching import read_groups
from magcat.archive.intake.finding import File
from magcat.archive.products import Product
from magcat.archive.reading import survey
from magcat.archive.recognition import Holding, holding_of
from magcat.errors import MagcatError
from magcat.runtime import Failure

_FILES_A_TASK = 64

# A recipe's steps each pick from one folder, and a delivery is inflated whole to list it.
_deliveries: dict[File, list[Holding]] = {}


def foretold(file: File, products: list[Product]) -> list[Holding]:
    """By an earlier survey of a delivery, or by an archive's name for a known dataset."""
    if file in _deliveries:
        return [holding_of(held.member, held.dataset, products) for held in _deliveries[file]]
    named = holding_of("", parse_name(file.path.name).dataset, products)
    return [named] if named.product else []


def surveyed(files: list[File], products: list[Product]) -> dict[File, list[Holding] | Failure]:
    groups = [files[i : i + _FILES_A_TASK] for i in range(0, len(files), _FILES_A_TASK)]
    found: dict[File, list[Holding] | Failure] = {}
    seconds = sum(file.reading_seconds for file in files)
    for group, outcome in read_groups(
        partial(_survey_all, products),
        groups,
        seconds=seconds,  # of the reading that follows too, which the same processes will do
        label="survey" * (len(groups) > 4),
        size=len,
        unit="files",
    ):
        found.update(
            zip(
                group,
                [outcome] * len(group) if isinstance(outcome, Failure) else outcome,
                strict=True,
            )
        )
    for file, holdings in found.items():
        if isinstance(holdings, list) and all(held.member and not held.fault for held in holdings):
            _deliveries[file] = holdings
    return found


def _survey_all(products: list[Product], files: list[File]) -> list[list[Holding] | Failure]:
    outcomes: list[list[Holding] | Failure] = []
    for file in files:
        try:
            outcomes.append(survey(file.path, products))
        except (MagcatError, OSError) as error:
            outcomes.append(Failure(str(error)))
    return outcomes
