"""TOML files as people save and type them."""

import re
import tomllib
from typing import Any

from magcat.errors import MagcatError
from magcat.files import Location

_MOST_BYTES = 2**20
_MOST_QUOTED = 80
_MAY_HOLD_A_SECRET = re.compile(r"secret|key|token|passw|credential|cookie|://.*@", re.IGNORECASE)
_SLIPS = {
    r"[\u2018-\u201e]": "use straight quotes",
    "\xa0": "it holds a no-break space; type the line anew",
    r'"[^"]*\\\w': "write a path with /, or in 'single quotes'",
    r"""=\s*[^\s"'\[{]""": "text, and any time but a whole date, needs quotes",
}


def read_toml(path: Location) -> dict[str, Any]:
    """Its errors name the file."""
    text = ""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise MagcatError("larger than 1 MiB, which is the limit")
        text = path.read_text("utf-8-sig")
        return plain_keys(tomllib.loads(text))
    except OSError as error:
        raise MagcatError(f"{path}: {error.strerror or error}") from error
    except UnicodeDecodeError as error:
        raise MagcatError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise MagcatError(f"{path}: not valid TOML: {error}{_hint(text, error)}") from error
    except MagcatError as error:
        raise MagcatError(f"{path}: {error}") from error


def _hint(text: str, error: Exception) -> str:
    if not (place := re.search(r"at line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1].strip()
    quoted = "" if _MAY_HOLD_A_SECRET.search(line) else f": {line[:_MOST_QUOTED]!r}"
    return quoted + next((f"; {fix}" for slip, fix in _SLIPS.items() if re.search(slip, line)), "")


def plain_keys(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelled as on the command line."""
    plain = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(plain) < len(table):
        raise MagcatError("a key is given twice, in two spellings")
    return plain
