"""What each kind of store must hold, so that the science steps can rely on it."""

from typing import Any, Literal

from magcat.archive.units import ENERGY_FLUX, are_alike
lazy from magcat.archive.description import Product

Kind = Literal[
    "series",
    "distributions",
    "potential",
    "field",
    "position",
    "moments",
    "activity",
    "reference",
    "omni",
    "boundaries",
    "images",
]

_VECTOR = ("component",)
_Needs = dict[str, tuple[tuple[str, ...], str]]
_POSITION: _Needs = {"position": (_VECTOR, "Re")}
_NEEDED: dict[str, _Needs] = {
    "distributions": {"flux": (("pitch", "bin"), ENERGY_FLUX), "energy": (("bin",), "eV")},
    "potential": {"potential": ((), "V")},
    "field": {"b": (_VECTOR, "nT"), "b_magnitude": ((), "nT")},
    "position": _POSITION,
    "moments": {"density": ((), "cm^-3"), "temperature": ((), "eV")},
    "reference": {"label": ((), "1")},
}
_USED_IF_THERE: dict[str, _Needs] = {"field": _POSITION, "moments": {"pressure": ((), "nPa")}}


def lacking_for_kind(product: Product) -> list[str]:
    kind, attrs, variables = product.kind, product.attrs, product.variables
    extras = {
        name: need for name, need in _USED_IF_THERE.get(kind, {}).items() if name in variables
    }
    needs: dict[str, Any] = {}
    for name, (dims, units) in (_NEEDED.get(kind, {}) | extras).items():
        shape = f"{name} over {' and '.join(dims)}" if dims else f"a scalar variable {name}"
        found = variables.get(name)
        needs[shape] = found and found.dims == dims
        needs[f'{name}.units = "{units}", to which the file\'s are converted'] = (
            not found or are_alike(found.units, units)
        )
        if dims == _VECTOR and needs[shape]:
            needs["3 components"] = product.dimensions["component"].length == 3
    if kind == "distributions":
        pitch = product.dimensions.get("pitch")
        needs["dimensions.pitch.values"] = pitch and pitch.values
        needs |= {"attrs.instrument": attrs.instrument, "attrs.grid": attrs.grid}
    if kind == "images":
        needs["a camera"] = product.camera
    if kind == "moments":
        needs["attrs.species"] = attrs.species
    if kind == "reference":
        known = variables["label"].flag_values if "label" in variables else {}
        labels = [label for region in attrs.regions or () for label in region.labels]
        needs["attrs.regions, with each of their labels once in label.flag_values"] = (
            labels and len(known.keys() & labels) == len(labels)
        )
    if kind in ("activity", "reference"):
        needs['time.tag = "range"'] = product.has_intervals
    elif kind != "series":
        needs |= {"a cadence": product.cadence_ns, "one time a record": not product.has_intervals}
    return [need for need, is_met in needs.items() if not is_met]
