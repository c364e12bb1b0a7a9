"""Covariant differences, the Laplacian and Gaussian smearing."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array

from ...conventions.normalisation import Normalisation
from ...dirac import CovariantDerivative, CovariantShift, GaussianSmearing, Laplacian
from ...lattice.boundary import PERIODIC
from ...lattice.fields import DIRECTIONS
from ...lattice.kinds import ANY_FIELD
from ...operators.laplacian import DIFFERENCES, SPACE
from ...parameters import Boundary, Count, Flag, Integers, Real, one_of
from .. import identities
from ..entry import NEIGHBOURS, ONE_STAGE, Call, Identity, Params, entry
from ..inputs import AnyField, Links
from ..options import DAGGER, TWISTED_BOUNDARY
from ..roles import Role

Direction: TypeAlias = Annotated[int, one_of(*DIRECTIONS, x=0, y=1, z=2, t=3)]

_OPTIONS = {**DAGGER, **TWISTED_BOUNDARY}
_ON_ANY_FIELD: dict[str, Any] = {
    "outputs": {"out": ANY_FIELD},
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "reach": NEIGHBOURS,
}


def _identities(eigenvalue: Callable[[Params, Any], complex]) -> list[Identity]:
    """List the laws of an operator that has this eigenvalue on a free plane wave, given its momentum."""

    def plane_wave(call: Call) -> tuple[Array, Array]:
        links, wave, momentum = identities.plane_wave(call)
        value = eigenvalue(call.params, momentum)
        return call.run([links, wave])["out"], (np.conj(value) if call.params["dagger"] else value) * wave

    on_plane_waves = Identity("plane wave", plane_wave, identities.has_plane_waves)
    return [identities.ADJOINT, identities.GAUGE_COVARIANCE, on_plane_waves]


def _of_shift(params: Params, momentum: Any) -> complex:
    return complex(np.exp(1j * momentum[params["direction"]]))


def _of_derivative(params: Params, momentum: Any) -> complex:
    z = _of_shift(params, momentum)
    return {"symmetric": 1j * z.imag, "forward": z - 1, "backward": 1 - 1 / z}[params["difference"]]


def _of_laplacian(params: Params, momentum: Any) -> float:
    return -4 * float(sum(np.sin(momentum[mu] / 2) ** 2 for mu in params["directions"]))


def _of_smearing(params: Params, momentum: Any) -> float:
    n: int = params["iterations"]
    return float(1 + params["width"] ** 2 / (4 * n) * _of_laplacian(params, momentum)) ** n


@entry(
    "laplacian",
    settings={"direction": Role.DIRECTIONS(3, 0, 1, 2), **_OPTIONS},
    identities=_identities(_of_shift),
    **_ON_ANY_FIELD,
)
def covariant_shift(
    links: Links, psi: AnyField, *, direction: Direction, dagger: Flag = False, boundary: Boundary = PERIODIC
) -> Array:
    """(Tψ)(x) = U_μ(x) ψ(x+μ) along `direction`, and (T†ψ)(x) = U_μ(x−μ)† ψ(x−μ)."""
    operator = CovariantShift(links, direction, boundary=boundary)
    return (operator.dagger if dagger else operator)(psi)


@entry(
    "laplacian",
    settings={
        "direction": Role.DIRECTIONS(2, 1, 0, 3),
        "difference": Role.OPTION("symmetric", "forward", "backward"),
        **_OPTIONS,
    },
    identities=_identities(_of_derivative),
    **_ON_ANY_FIELD,
)
def covariant_derivative(
    links: Links,
    psi: AnyField,
    *,
    direction: Direction,
    difference: Annotated[str, one_of(*DIFFERENCES)] = "symmetric",
    dagger: Flag = False,
    boundary: Boundary = PERIODIC,
) -> Array:
    """The symmetric (T − T†)/2, the forward T − 1 or the backward 1 − T†, with the T of `covariant_shift`."""
    operator = CovariantDerivative(links, direction, difference=difference, boundary=boundary)
    return (operator.dagger if dagger else operator)(psi)


@entry(
    "laplacian",
    settings={"directions": Role.DIRECTIONS(DIRECTIONS, SPACE, (1, 3)), **_OPTIONS},
    identities=_identities(_of_laplacian),
    **_ON_ANY_FIELD,
)
def laplacian(
    links: Links,
    psi: AnyField,
    *,
    directions: Integers = DIRECTIONS,
    dagger: Flag = False,
    boundary: Boundary = PERIODIC,
) -> Array:
    """Δ = Σ_μ (T_μ + T_μ† − 2) over `directions`."""
    operator = Laplacian(links, directions=directions, boundary=boundary)
    return (operator.dagger if dagger else operator)(psi)


@entry(
    "laplacian",
    settings={
        "width": Role.POSITIVE_COUPLING(1.3, 0.8),
        "iterations": Role.STEPS(3, 6),
        "directions": Role.DIRECTIONS(SPACE, DIRECTIONS),
        **_OPTIONS,
    },
    identities=_identities(_of_smearing),
    **_ON_ANY_FIELD,
)
def gaussian_smearing(
    links: Links,
    psi: AnyField,
    *,
    width: Real,
    iterations: Count,
    directions: Integers = SPACE,
    dagger: Flag = False,
    boundary: Boundary = PERIODIC,
) -> Array:
    """(1 + width²/(4n) Δ)ⁿ for n = iterations, with the `laplacian` of `directions`."""
    operator = GaussianSmearing(links, width, iterations, directions=directions, boundary=boundary)
    return (operator.dagger if dagger else operator)(psi)
