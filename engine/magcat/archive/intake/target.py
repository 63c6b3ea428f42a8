"""What a run may put into its store: what the user asks for, and what the store was made with."""

from dataclasses import dataclass
from typing import Any

from magcat.archive.products import Product, load_product, shipped_products
from magcat.digests import digest_of
from magcat.errors import MagcatError
from magcat.files import Location
from magcat.store import Schema
from magcat.store.state import State


@dataclass(frozen=True)
class Target:
    path: Location
    stored: Schema | None
    picked: str | None
    spacecraft: str | None
    products: dict[str, Product]
    """Where two read one dataset, the earlier is meant."""
    settings: dict[str, Any]

    @property
    def stored_product(self) -> Product | None:
        return self.products.get(self.stored.product) if self.stored else None

    def reader(self, name: str) -> Product:
        return self.products[name].with_settings(self.settings)


def target_of(
    to: Location,
    state: State,
    product: str | Location | None,
    spacecraft: str | None,
    settings: dict[str, Any],
) -> Target:
    stored = stored_schema(to, state)
    picked = _picked(to, product, stored) if product else None
    if picked and not spacecraft:
        spacecraft = picked.spacecraft_of(str(product))  # a dataset id names one
    known = {picked.name: picked} if picked else {}
    shipped = sorted(shipped_products(), key=lambda each: not stored or each.name != stored.product)
    known |= {each.name: each for each in shipped if each.name not in known}
    name = picked.name if picked else None
    return Target(to, stored, name, spacecraft, known, _settings(to, stored, settings))


def stored_schema(to: Location, state: State) -> Schema | None:
    held = state.current or state.pending
    if held and held.provenance:
        raise MagcatError(f"{to}: holds a {held.generation.layout.kind}; choose another path")
    return held.generation.layout if held else None


def _picked(to: Location, name: str | Location, stored: Schema | None) -> Product:
    """A store remembers a user's description, so that an edit cannot mix two meanings in it."""
    product = load_product(str(name))
    if not isinstance(name, Location):
        return product
    prose: Any = {"description": True, "credit": True, "variables": {"__all__": {"description"}}}
    prose["download"] = True
    digest = digest_of(product.model_dump(mode="json", exclude=prose, exclude_defaults=True))
    if stored and stored.product == product.name and stored.attrs.get("definition") != digest:
        raise MagcatError(
            f"{to}: was made with another description of {product.name} than {name} now holds; "
            "choose another path"
        )
    attrs = product.attrs.model_copy(update={"definition": digest})
    return product.model_copy(update={"attrs": attrs})


def _settings(to: Location, stored: Schema | None, given: dict[str, Any]) -> dict[str, Any]:
    """A store keeps the settings that it was made with."""
    kept = stored.attrs.get("settings", {}) if stored else {}
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() & kept.keys():
        if given[name] != kept[name]:
            raise MagcatError(
                f"{to}: was made with {name} = {kept[name]}, not {given[name]}; choose another path"
            )
    return kept | given
