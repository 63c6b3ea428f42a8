"""`xarray.open_dataset(path, engine="magcat")`. xarray imports this at start-up: keep it light."""

from collections.abc import Iterable
from typing import Any

from xarray import Dataset
from xarray.backends import BackendEntrypoint

lazy from magcat.files import locate
lazy from magcat.store.dataset import lazy_dataset


class MagcatEngine(BackendEntrypoint):
    description = "Open magcat stores and catalogs"

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        start: Any = None,
        stop: Any = None,
    ) -> Dataset:
        return lazy_dataset(locate(filename_or_obj), start, stop, drop_variables or ())
