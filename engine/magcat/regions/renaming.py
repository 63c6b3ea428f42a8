"""A user's changes to the names of populations: read as typed, checked, and applied."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from magcat.errors import MagcatError, suggest
from magcat.store.naming import Names
lazy from magcat.modelfile import ModelFile

LONGEST_NAME = 100
USER_FIELDS = {"merged", "renamed"}
"""What a model file keeps of its names, as `training["names"]`, outside its digest."""

_NUMBERS = re.compile(r"[0-9]{1,9}([\s,;+]+[0-9]{1,9})*")


def model_names(model: ModelFile) -> Names:
    found = model.scores.get("populations") or [{}] * len(model.scores["population_records"])
    return Names(
        model=model.digest,
        regions=tuple(p.get("region") or f"population {n}" for n, p in enumerate(found, 1)),
        descriptions=tuple(p.get("description", "") for p in found),
        **model.training.get("names", {}),
    )


def catalog_names(model: ModelFile, held: Names | None) -> Names:
    """The names for a catalog that is being classified, given those that it had."""
    names = model_names(model)
    if held and held.model == names.model and (held.own or "names" not in model.training):
        return names.model_copy(update=held.model_dump(include={*USER_FIELDS, "own"}))
    return names


@dataclass(frozen=True)
class Edits:
    """Applied in this order. Applying them twice gives what once does."""

    reset: bool = False
    restore: Sequence[str] = ()
    merge: Sequence[str] = ()
    rename: Sequence[str] = ()

    def __bool__(self) -> bool:
        return any([self.reset, self.restore, self.merge, self.rename])

    def applied(self, names: Names) -> Names:
        merged = [] if self.reset else [set(members) for members in names.merged]
        renamed = {} if self.reset else dict(names.renamed)
        for text in self.restore:
            undone = _with_partners(_chosen(text, names), merged)
            merged = [members for members in merged if not members & undone]
            renamed = {number: name for number, name in renamed.items() if number not in undone}
        for text in self.merge:
            which = text.partition("=")[0]
            chosen = _chosen(which, names)
            if len(chosen) < 2 and _NUMBERS.fullmatch(which.strip()):
                raise MagcatError(f"merge {text!r}: name two or more populations, like 4,5")
            group = _with_partners(chosen, merged)
            merged = [members for members in merged if not members & group] + [group]
        given = _given_names([*(t for t in self.merge if "=" in t), *self.rename], names)
        # A merged population shows its lowest part's name, which must not hide a new one.
        hiding = {n for group in merged for n in group if n < min(group & {*given}, default=0)}
        renamed = {n: name for n, name in renamed.items() if n not in hiding} | given
        groups = tuple(sorted(tuple(sorted(members)) for members in merged if len(members) > 1))
        return Names(
            **names.model_dump(exclude=USER_FIELDS),
            merged=groups,
            renamed=dict(sorted(renamed.items())),
        )


def _given_names(texts: Sequence[str], names: Names) -> dict[int, str]:
    given: dict[int, str] = {}
    for text in texts:
        which, _, name = text.partition("=")
        name = name.strip()
        if not name:
            raise MagcatError(f'rename {text!r}: give a number and a name, like "3=cold sheet"')
        if len(name) > LONGEST_NAME:
            raise MagcatError(f"the name {name[:20]!r}… is over {LONGEST_NAME} characters long")
        if any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in name):
            raise MagcatError(f"the name {name!r} must be one line of printable text")
        for number in _chosen(which, names):
            if given.setdefault(number, name) != name:
                raise MagcatError(
                    f"population {number} is given two names, {given[number]!r} and {name!r}"
                )
    return given


def _chosen(text: str, names: Names) -> set[int]:
    """Populations by their numbers, or by the region that training gave them."""
    text, count = text.strip(), len(names.regions)
    if _NUMBERS.fullmatch(text):
        chosen = {int(number) for number in re.findall("[0-9]+", text)}
        if unknown := sorted(chosen - set(range(1, count + 1))):
            raise MagcatError(f"there is no population {unknown[0]}; the model has 1 to {count}")
        return chosen
    chosen = {n for n, name in enumerate(names.regions, 1) if name.casefold() == text.casefold()}
    if not chosen:
        raise MagcatError(
            f"{text!r} is neither a population's number nor a region that training gave; "
            f"{suggest(text, set(names.regions))}"
        )
    return chosen


def _with_partners(chosen: set[int], merged: list[set[int]]) -> set[int]:
    return chosen.union(*(members for members in merged if members & chosen))
