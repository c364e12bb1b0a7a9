"""Choosing where a command runs."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from refqcd_backends import BACKENDS, Backend, BackendUnavailableError, dask_is_set_up, get_backend, use_backend

from .completion import backend_names
from .outputs import print_warning

FastestBackendOption = Annotated[
    str | None,
    typer.Option(
        "--backend",
        metavar="NAME",
        help=f"One of {', '.join(BACKENDS)}. By default cupy-fused if there is a GPU, and else numpy-fused.",
        autocompletion=backend_names,
    ),
]


def fastest_backend() -> Backend:
    """Return the fastest backend that can run on this machine, or dask-fused if any of Dask's options was given."""
    if dask_is_set_up():
        return get_backend("dask-fused")
    try:
        return get_backend("cupy-fused")
    except BackendUnavailableError as error:
        if importlib.util.find_spec("cupy"):  # Whoever installed CuPy expects the GPU to be used.
            print_warning(f"running on the CPU, since {error}")
        return get_backend("numpy-fused")


@contextmanager
def running_on(name: str | None) -> Iterator[Backend]:
    """Run kernels on the named backend, or on the fastest, for the length of a `with` block."""
    with use_backend(fastest_backend() if name is None else name) as backend:
        yield backend
