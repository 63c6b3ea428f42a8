"""Units as archives spell them, such as `keV/cm^2-s-str-keV` or `s!E-1!Ncm!E-2!N`."""

import re
from functools import lru_cache
from math import isclose
from typing import NamedTuple

ENERGY_FLUX = "keV/(cm^2 s sr keV)"
EARTH_RADIUS_KM = 6371.2
JOULES_PER_EV = 1.602176634e-19
_EV_PER_KELVIN = 1.380649e-23 / JOULES_PER_EV
_BASES = ("m", "s", "sr", "eV", "T", "V", "Pa")

# Letter case is not to be trusted, so MK is never a millikelvin, nor MeV a millielectronvolt.
_NAMES: dict[str, tuple[float, str, int]] = {
    name: meaning
    for names, meaning in {
        "particles particle electrons ions # 1": (1, "m", 0),
        "m": (1, "m", 1),
        "cm": (1e-2, "m", 1),
        "km": (1e3, "m", 1),
        "re": (EARTH_RADIUS_KM * 1e3, "m", 1),
        "cc": (1e-6, "m", 3),
        "s sec": (1, "s", 1),
        "sr str ster sterad": (1, "sr", 1),
        "ev": (1, "eV", 1),
        "kev": (1e3, "eV", 1),
        "mev": (1e6, "eV", 1),
        "k kelvin": (_EV_PER_KELVIN, "eV", 1),
        "mk megak megakelvin": (_EV_PER_KELVIN * 1e6, "eV", 1),
        "t": (1, "T", 1),
        "nt": (1e-9, "T", 1),
        "v volt volts": (1, "V", 1),
        "mv": (1e-3, "V", 1),
        "pa": (1, "Pa", 1),
        "npa": (1e-9, "Pa", 1),
    }.items()
    for name in names.split()
}
_POWER = r"\^?(?P<power>[-+]?\d)?"
_TOKEN = re.compile(
    rf"(?:(?P<name>[a-z]+|#|1(?![\d.e]))|(?P<close>\))){_POWER}(?!\d)|(?P<mark>[/(])|[ *.·-]"
)


class Unit(NamedTuple):
    size: float
    powers: tuple[int, ...]
    """Of the metre, second, steradian, electronvolt, tesla, volt and pascal."""


@lru_cache
def parse(spelling: str) -> Unit | None:
    """None if it is not understood. All that follows a slash divides, as in `1/cm^2-s-sr`."""
    text = spelling.lower().replace("**", "^").replace("−", "-").strip()
    text = re.sub(r"![eu]([-+]?\d)(?:!n)?|\^[{(]([-+]?\d)[})]", r"^\1\2 ", text)
    # One entry for each open bracket: its names with their powers, and the sign of the next.
    groups: list[list[tuple[str, int]]] = [[]]
    signs, position = [1], 0
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            return None
        position, power = token.end(), int(token["power"] or 1)
        if token["mark"] == "/":
            signs[-1] = -1
        elif token["mark"]:
            groups, signs = [*groups, []], [*signs, 1]
        elif token["name"] in _NAMES or (token["close"] and len(groups) > 1):
            inner = [(token["name"], 1)] if token["name"] else groups.pop()
            del signs[len(groups) :]
            groups[-1] += [(name, own * power * signs[-1]) for name, own in inner]
        elif token["name"] or token["close"]:
            return None
    return _product(groups[0]) if len(groups) == 1 and groups[0] else None


def _product(factors: list[tuple[str, int]]) -> Unit | None:
    size, powers = 1.0, dict.fromkeys(_BASES, 0)
    for name, power in factors:
        if abs(power) > 9:
            return None
        own, base, own_power = _NAMES[name]
        size *= own**power
        powers[base] += own_power * power
    return Unit(size, tuple(powers.values()))


def ratio(given: str, wanted: str) -> float | None:
    """How many of `wanted` make one of `given`. None unless both are known to measure one thing."""
    one, other = parse(given), parse(wanted)
    if not (one and other):
        return 1.0 if _plain(given) == _plain(wanted) else None
    if one.powers != other.powers:
        return None
    return 1.0 if isclose(one.size, other.size) else one.size / other.size


def are_alike(one: str, other: str) -> bool:
    return ratio(one, other) == 1


def _plain(spelling: str) -> str:
    return re.sub(r"[\s^*(){}]", "", spelling).lower()
