"""Coarse fields with their components along a first axis, over which kernels can loop.

A coarse site has dozens of components. Written out in full, its matrix products would take minutes to compile.
"""

from collections.abc import Sequence

from refqcd_backends import Array, namespace


def components_first(field: Array) -> Array:
    """Turn `[..., t, z, y, x, h, k]` into `[i, ..., t, z, y, x, 1, 1]`, where k runs fastest in i."""
    xp = namespace(field)
    return xp.moveaxis(xp.reshape(field, (*field.shape[:-2], -1)), -1, 0)[..., None, None]


def components_last(components: Array, internal: Sequence[int]) -> Array:
    """Undo `components_first`, given the lengths of h and k."""
    xp = namespace(components)
    return xp.reshape(xp.moveaxis(components[..., 0, 0], 0, -1), (*components.shape[1:-2], *internal))
