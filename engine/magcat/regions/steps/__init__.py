"""The steps of `magcat regions`, one to a module."""
