"""The work on one piece of a mission: screen its records, then sample or label them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from magcat.regions.context import Columns, Context, Series, tolerance
from magcat.regions.screening import (
    Potential,
    restrict,
    rule_variables,
    screen,
    usable_potential,
    withhold_misplaced,
)
lazy from magcat.regions.calibration import region_probability
lazy from magcat.regions.labelling import label_batches


class Piece(NamedTuple):
    data: Series
    companions: Mapping[str, Series]
    """The potential and the context around the data, by role."""
    potential_factor: float
    stream: int = 0
    """Tells apart the records of different stores that share a time."""

    def labels(self, model: Mapping[str, np.ndarray], codes: bool) -> Columns:
        """The rows of the catalog. Only the distributions are too large to hold all at once."""
        rule = self.data.schema.attrs.get("usable")
        records = self.data.read(rule_variables(rule))
        status, volts = screen(records, rule, self._potential())
        around = self.context().at(records["time"])
        if "position" in around:
            restrict(status, model, around["position"])
        found = label_batches(model, self.data.batches(["flux", "energy"]), volts, status, codes)
        if "position" in around:
            withhold_misplaced(found, model, around["position"])
        if is_calibrated(model):
            chance = region_probability(model, found["embedding"], found["population"])
            found["region_probability"] = chance
        return {"time": records["time"], **found, **around}

    def context(self) -> Context:
        return Context(self.data.schema, self.companions)

    def screened(self, *names: str) -> Iterator[tuple[Columns, np.ndarray, np.ndarray]]:
        """Batches of the named variables, with each record's status so far and its potential."""
        rule, potential = self.data.schema.attrs.get("usable"), self._potential()
        for batch in self.data.batches([*names, *rule_variables(rule)]):
            yield batch, *screen(batch, rule, potential)

    def _potential(self) -> Potential | None:
        if not (source := self.companions.get("potential")):
            return None
        rule = source.schema.attrs.get("usable")
        samples = source.read(["potential", *rule_variables(rule)])
        window = tolerance(self.data.schema, source.schema)
        return usable_potential(samples, rule, self.potential_factor, window)


def is_calibrated(model: Mapping[str, np.ndarray]) -> bool:
    return "region_weights" in model
