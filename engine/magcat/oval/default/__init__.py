"""magcat's own model: small networks for the Fourier terms of each boundary and its band.

OMNI passes through `features` and `drivers`, and earlier frames through `history`. The `questions`
put them to a `network`, which gives departures from the `climatology`. `estimator` fits the
networks (`learning`, by `descent`), and `predictor` holds and runs them.
"""

DEFAULT = "default"
"""The name of this model among the presets."""
