"""Plasma regions from electron distributions, after Bakrania et al. (2020).

A record passes through `screening`, `regridding` and `filling`, the `autoencoder` (run by
`reconstruction`), the `embedding`, `populations` (found by `mean_shift`), `outliers` and the
`mixture`, and ends in `intervals`. `fitting` fits those stages, and `labelling` runs them.
"""

from magcat.facade import expose

__all__ = expose(
    __name__,
    RegionModel="magcat.regions.estimator:RegionModel",
    Status="magcat.regions.catalog:Status",
)
