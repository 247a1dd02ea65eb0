"""How numba compiles the hot loops."""

from collections.abc import Callable
from typing import Any

from numba import njit

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc"}}


def compiled(function: Callable[..., Any]) -> Any:
    """For a function that only compiled code calls."""
    return njit(**_OPTIONS)(function)


def cached(function: Callable[..., Any]) -> Any:
    """For a function that Python calls. Its machine code is kept on disk, until its own file changes."""
    try:
        return njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, as in a read-only container.
        return compiled(function)
