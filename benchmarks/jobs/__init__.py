"""The rows of `surface.py`. Each module's `JOBS` maps a step and an input to a `Job`'s maker."""
