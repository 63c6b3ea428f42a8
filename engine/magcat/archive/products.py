"""Find and load product descriptions: those that ship with magcat, and a user's own."""

from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from magcat.archive.description import Product, fold
from magcat.errors import MagcatError, explain, suggest
from magcat.files import Location, locate
from magcat.runtime.toml_files import read_toml

__all__ = ["Product", "load_product", "shipped_products"]

_SHIPPED = Path(__file__).parent / "descriptions"
_MOST_FILES = 32


def shipped_products() -> list[Product]:
    """Every product that magcat can ingest without a description from the user."""
    paths = sorted(_SHIPPED.glob("*.toml"), key=lambda path: path.stem)
    return [_load_shipped(path) for path in paths]


def load_product(name_or_toml: str) -> Product:
    """A shipped product by its name or one of its dataset ids, or the one in a TOML file."""
    name = str(name_or_toml).strip()
    if name.lower().endswith(".toml"):
        return _load(locate(name))
    products = shipped_products()
    for product in products:
        if product.name == name.lower().replace("_", "-"):
            return product
        if product.spacecraft_of(name) is not None:
            return product
    names = [product.name for product in products]
    datasets = [
        product.spell(dataset, spacecraft)
        for product in products
        for dataset in product.datasets
        for spacecraft in product.spacecraft or ("",)
    ]
    spellings = {fold(each): each for each in [*datasets, *names]}
    # A word such as "peace" or "omni" is far from every whole name.
    nearest = [each for each in names if fold(name) in fold(each)] or [
        spellings[each] for each in get_close_matches(fold(name), spellings, n=1)
    ]
    is_near = nearest and nearest != names
    choices = f"did you mean {' or '.join(nearest)}?" if is_near else suggest("", names)
    raise MagcatError(f"{name!r} is neither a shipped product nor a .toml file; {choices}")


def _load(path: Location) -> Product:
    tables = _read_tables(path, [])
    try:
        return Product.model_validate(tables)
    except ValidationError as error:
        raise MagcatError(f"{path}: {explain(error)}") from error
    except MagcatError as error:
        raise MagcatError(f"{path}: {error}") from error


_load_shipped = cache(_load)


def _read_tables(path: Location, read: list[Location]) -> dict[str, Any]:
    """The file's tables, laid over those of the descriptions that it extends."""
    read.append(path)
    if len(read) > _MOST_FILES:
        raise MagcatError(
            f"{read[0]}: extends is circular, or past the limit of {_MOST_FILES} files"
        )
    own = read_toml(path)
    bases = own.pop("extends", [])
    merged: dict[str, Any] = {}
    for base in bases if isinstance(bases, list) else [bases]:
        merged = _overlay(merged, _read_tables(_find_base(str(base), path), read))
    return _overlay(merged, own)


def _find_base(name: str, heir: Location) -> Location:
    if name.lower().endswith(".toml"):
        return locate(name, heir.parent)
    shipped = _shipped_files()
    if name not in shipped:
        raise MagcatError(f"{heir}: extends: {name!r} is not shipped; {suggest(name, shipped)}")
    return shipped[name]


@cache
def _shipped_files() -> dict[str, Path]:
    return {
        path.relative_to(_SHIPPED).with_suffix("").as_posix(): path
        for path in _SHIPPED.rglob("*.toml")
    }


def _overlay(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    merged = base | top
    for key in base.keys() & top.keys():
        if isinstance(base[key], dict) and isinstance(top[key], dict):
            merged[key] = _overlay(base[key], top[key])
    return merged
