"""Catalogs of plasma regions and of the auroral oval, from mission archives."""

from magcat.errors import DamagedError, IncompleteError, MagcatError, UnavailableError
from magcat.facade import expose
from magcat.version import __version__

__all__ = ["DamagedError", "IncompleteError", "MagcatError", "UnavailableError", "__version__"]
__all__ += expose(
    __name__,
    open="magcat.store.dataset:open",
    intervals="magcat.store.dataset:intervals",
    regions="magcat.regions:",
    oval="magcat.oval:",
)
