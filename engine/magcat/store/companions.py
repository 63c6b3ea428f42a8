"""Small stores inside another, for records on a clock of their own, such as a camera's orbit."""

from magcat.files import Location
from magcat.store import log


def companion_path(root: Location, product: str) -> Location:
    return root / "companions" / product


def companions(root: Location) -> dict[str, Location]:
    """The stores inside this one, by their product."""
    stores = [store for store in root.glob("companions/*") if log.listing(store)[0]]
    return {store.name: store for store in sorted(stores, key=str)}
