"""Stands in for SGLang's GPU kernels, which its CPU engine imports and never calls."""

from collections.abc import Callable
from typing import NoReturn


def __getattr__(name: str) -> Callable[..., NoReturn]:
    if name.startswith("__"):
        raise AttributeError(name)

    def missing(*_args: object, **_kwargs: object) -> NoReturn:
        raise RuntimeError(f"the kernel {name} needs a GPU")

    return missing
