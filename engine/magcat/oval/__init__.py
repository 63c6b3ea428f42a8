"""The auroral oval's two boundaries: from images, from the solar wind and from earlier boundaries.

`geolocation` and `extraction` find them in images. `default` is magcat's own model, `methods` has
the paper's and the baselines, and `experiments` compares them. Every model learns from `frames`
and `omni`, records its `scores` and its `card`, and gives the `curves` of a `catalog`. Only `steps`
and `located` touch stores.
"""

from magcat.facade import expose

__all__ = expose(
    __name__,
    OvalModel="magcat.oval.default.estimator:OvalModel",
    PresetModel="magcat.oval.methods.estimator:PresetModel",
    Status="magcat.oval.status:Status",
)
