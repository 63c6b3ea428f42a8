"""How far one file may unpack, through all its layers together."""

from magcat.errors import MagcatError

# One gzip cannot pass 1,032 times its size, so only packing within packing comes near this.
_FREE_BYTES, _MOST_RATIO = 256 * 2**20, 2000


class Allowance:
    def __init__(self, packed_bytes: int) -> None:
        self._left = _FREE_BYTES + _MOST_RATIO * packed_bytes

    def spend(self, unpacked_bytes: int) -> None:
        self._left -= unpacked_bytes
        if self._left < 0:
            raise MagcatError(
                f"it unpacks to more than the limit of 256 MiB plus {_MOST_RATIO:,} times its size"
            )
