"""OMNI store to 1-minute oval catalog, on synthetic hourly OMNI with gaps."""

from pathlib import Path

import harness
from jobs import oval

SMALL_DAYS, THREE_YEARS = 30, 1096
ROWS_A_DAY = 24 * 60


def case(folder: Path, days: int) -> harness.Case:
    job = oval.predict(folder, 24 * days)
    ours = harness.magcat("oval", "predict", job.arguments["omni"], "--to", job.magcat_output)
    return harness.Case(days * ROWS_A_DAY, job.plain, ours, job.plain_output, job.magcat_output)


def main() -> None:
    options = harness.options(__doc__)
    folder = options.scratch / "predict"
    sizes = SMALL_DAYS, max(options.records // ROWS_A_DAY, THREE_YEARS)
    small, large = (case(folder, days) for days in sizes)
    harness.compare("OMNI to oval catalog", 3, small, large, oval.same_catalog, options.repeats)


if __name__ == "__main__":
    main()
