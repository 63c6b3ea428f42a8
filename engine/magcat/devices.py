"""Where the networks' arithmetic runs. It is chosen once for a step, and holds in its tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np
lazy import torch

from magcat.errors import MagcatError

_chosen = ContextVar("device", default="cpu")


def chosen() -> str:
    return _chosen.get()


@contextmanager
def using(device: str) -> Iterator[None]:
    """`cpu`, `auto`, or any device that torch knows."""
    token = _chosen.set(device)
    try:
        yield
    finally:
        _chosen.reset(token)


def accelerator() -> str | None:
    """The torch device for this process, or None for magcat's own CPU kernels."""
    device = chosen()
    if device not in ("auto", "cuda"):
        return None if device == "cpu" else device
    lack = _why_no_cuda()
    if lack and device == "cuda":
        raise MagcatError(f"device cuda was asked for, but {lack}; choose cpu or auto")
    return None if lack else "cuda"


def product(left: np.ndarray, right: np.ndarray, device: str) -> np.ndarray:
    """`left @ right` as float32.

    It is summed in doubles, so that the order of the sums, which a GPU chooses by the size of the
    batch, and the shortened floats of its tensor cores, lie below the rounding of the result.
    """
    a, b = (torch.tensor(each, device=device).double() for each in (left, right))
    return (a @ b).float().cpu().numpy()


@cache
def _why_no_cuda() -> str:
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    return "" if torch.cuda.is_available() else "torch finds no GPU"
