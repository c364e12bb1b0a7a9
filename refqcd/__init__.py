"""The reference that lattice-QCD programmers check their kernels against.

This module holds the choice of backend and the errors. The rest is in the subpackages, and what each of them
lists in `__all__` is public.
"""

from refqcd_backends import (
    Array,
    Backend,
    BackendUnavailableError,
    FieldError,
    ParameterError,
    RefqcdError,
    TraceError,
    available_backends,
    get_backend,
    persist,
    to_numpy,
    use_backend,
)

__all__ = [
    "Array",
    "Backend",
    "BackendUnavailableError",
    "FieldError",
    "ParameterError",
    "RefqcdError",
    "TraceError",
    "available_backends",
    "get_backend",
    "persist",
    "to_numpy",
    "use_backend",
]
