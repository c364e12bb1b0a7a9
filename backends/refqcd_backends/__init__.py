"""How refqcd's arrays run: eagerly, fused into one compiled kernel, or block by block on Dask.

This package knows no physics. It is internal: `refqcd` re-exports the parts that are public.
"""

from .arrays import (
    Array,
    Region,
    constant,
    full_precision_products,
    in_precision,
    is_field,
    is_jax_tracer,
    lattice_extents,
    library_of,
    namespace,
    numpy_dtype,
    to_numpy,
)
from .context import setting, thread_count
from .errors import BackendUnavailableError, FieldError, ParameterError, RefqcdError, TraceError
from .field_cache import FieldCache
from .kernel import kernel
from .memory import Lanes
from .movement import checked, keep_on_cluster, map_blocks, persist, repeat, settle
from .primitives import compute_index, largest, odd_rows, shift, stack_over, sum_over, total
from .registry import (
    BACKENDS,
    DEFAULT_CHUNKS,
    Backend,
    available_backends,
    backend_of,
    dask_is_set_up,
    get_backend,
    use_backend,
)
from .streaming import (
    SLAB_PROGRESS,
    bounded_memory,
    field_memory,
    holder_for,
    in_every_slab,
    in_slabs,
    is_lazy,
    lazy_or_numpy,
    map_slabs,
    per_slab,
    scratch_folder,
    whole_region,
)

__all__ = [
    "BACKENDS",
    "DEFAULT_CHUNKS",
    "SLAB_PROGRESS",
    "Array",
    "Backend",
    "BackendUnavailableError",
    "FieldCache",
    "FieldError",
    "Lanes",
    "ParameterError",
    "RefqcdError",
    "Region",
    "TraceError",
    "available_backends",
    "backend_of",
    "bounded_memory",
    "checked",
    "compute_index",
    "constant",
    "dask_is_set_up",
    "field_memory",
    "full_precision_products",
    "get_backend",
    "holder_for",
    "in_every_slab",
    "in_precision",
    "in_slabs",
    "is_field",
    "is_jax_tracer",
    "is_lazy",
    "keep_on_cluster",
    "kernel",
    "largest",
    "lattice_extents",
    "lazy_or_numpy",
    "library_of",
    "map_blocks",
    "map_slabs",
    "namespace",
    "numpy_dtype",
    "odd_rows",
    "per_slab",
    "persist",
    "repeat",
    "scratch_folder",
    "setting",
    "settle",
    "shift",
    "stack_over",
    "sum_over",
    "thread_count",
    "to_numpy",
    "total",
    "use_backend",
    "whole_region",
]
