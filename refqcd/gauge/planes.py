"""The six planes of the lattice, and the choices among them that observables take."""

from typing import TypeAlias

from refqcd_backends import ParameterError

Plane: TypeAlias = tuple[int, int]

PLANES: tuple[Plane, ...] = ((0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3))
"""The directions (μ, ν) of the planes xy, xz, yz, xt, yt and zt: first the spatial ones, then the temporal."""
PLANE_CHOICES: dict[str, tuple[Plane, ...]] = {"all": PLANES, "spatial": PLANES[:3], "temporal": PLANES[3:]}
PLANE_CHOICES |= {"xyzt"[mu] + "xyzt"[nu]: ((mu, nu),) for mu, nu in PLANES}


def chosen_planes(planes: str) -> tuple[Plane, ...]:
    """List the planes that "all", "spatial", "temporal" or a name such as "xt" stands for."""
    word = str(planes).strip().lower()
    if chosen := PLANE_CHOICES.get(word) or PLANE_CHOICES.get(word[::-1] if len(word) == 2 else word):
        return chosen
    raise ParameterError(f"planes must be one of {', '.join(PLANE_CHOICES)}, not {planes!r}")
