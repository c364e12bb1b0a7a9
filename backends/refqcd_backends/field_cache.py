"""Keeping derived fields for later calls, in the way that each backend needs."""

from collections.abc import Callable, Hashable

from .arrays import Array, is_jax_tracer
from .movement import keep_on_cluster, persist


class FieldCache:
    """Fields that are made at their first use and then kept.

    On a cluster the workers start to compute a field at once. With Dask's threads it stays lazy until `persist`.
    A field made under `jax.jit` or `jax.grad` ends with that call, and is made again each time.
    """

    def __init__(self) -> None:
        self._fields: dict[Hashable, Array] = {}

    def get(self, key: Hashable, make: Callable[[], Array]) -> Array:
        """Return the field of this key, and make it if it is not kept yet."""
        if (field := self._fields.get(key)) is None:
            field = keep_on_cluster(make())
            if not is_jax_tracer(field):
                self._fields[key] = field
        return field

    def persist(self) -> None:
        """Compute the lazy ones among the kept fields, together."""
        self._fields = dict(zip(self._fields, persist(*self._fields.values()), strict=True))
