"""Covariant differences, the Laplacian and Gaussian smearing."""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np

from refqcd_backends import Array, ParameterError

from ...conventions.normalisation import Normalisation
from ...dirac import CovariantDerivative, CovariantShift, GaussianSmearing, Laplacian
from ...dirac.laplace import Laplace
from ...lattice.boundary import PERIODIC
from ...lattice.fields import DIRECTIONS
from ...lattice.kinds import ANY_FIELD
from ...operators.laplacian import DIFFERENCES, SPACE, Diffusion, NeighbourSum
from ...parameters import Boundary, Count, Flag, Integers, Real, one_of
from .. import glossary, identities
from ..actions import action
from ..entry import NEIGHBOURS, ONE_STAGE, Call, Identity, Params, Reach, entry
from ..inputs import AnyField, Links
from ..options import DAGGER, TWISTED_BOUNDARY
from ..roles import Role
from ..supported_groups import Groups

Direction: TypeAlias = Annotated[int, one_of(*DIRECTIONS, x=0, y=1, z=2, t=3)]

_OPTIONS = {**DAGGER, **TWISTED_BOUNDARY}
_STENCIL: dict[str, Any] = {
    "normalisation": Normalisation.NONE,
    "stages": ONE_STAGE,
    "reach": NEIGHBOURS,
    "groups": Groups.ALL,
}
_ON_ANY_FIELD: dict[str, Any] = {"outputs": {"out": ANY_FIELD}, **_STENCIL}
_SMEARING = {"iterations": Role.STEPS(3, 6), "directions": Role.DIRECTIONS(SPACE, DIRECTIONS), **_OPTIONS}
_WIDTH = {"width": Role.POSITIVE_COUPLING(1.3, 0.8)}


def _identities(eigenvalue: Callable[[Params, Any], complex], *, may_vanish: bool = False) -> list[Identity]:
    """List the laws of an operator that has this eigenvalue on a free plane wave, given its momentum.

    One that `may_vanish` is judged by the size of the wave.
    """

    def plane_wave(call: Call) -> tuple[Array, ...]:
        links, wave, momentum = identities.plane_wave(call)
        value = eigenvalue(call.params, momentum)
        got = call.run([links, wave], **call.changes({Role.SCALE: 1.0}))["out"]
        return (
            got,
            (np.conj(value) if call.params["dagger"] else value) * wave,
            np.abs(wave).max() if may_vanish else None,
        )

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
    uses=[glossary.U, glossary.PSI],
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
    uses=["covariant_shift", glossary.DIFFERENCE],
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
    uses=[glossary.SHIFT],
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
    uses=["laplacian"],
    settings={**_WIDTH, **_SMEARING},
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


def _of_neighbours(params: Params, momentum: Any) -> float:
    return 2 * float(sum(np.cos(momentum[mu]) for mu in params["directions"]))


def _of_wuppertal(params: Params, momentum: Any) -> float:
    alpha, n = params["alpha"], params["iterations"]
    return float(((1 + alpha * _of_neighbours(params, momentum)) / (1 + 2 * len(params["directions"]) * alpha)) ** n)


def _of_two_links(params: Params, momentum: Any) -> float:
    return _of_smearing({**params, "width": params["width"] / 2}, 2 * momentum)


@entry(
    "laplacian",
    uses=["covariant_shift"],
    settings={"direction": Role.DIRECTIONS(3, 0, 1, 2), **_OPTIONS},
    identities=_identities(lambda params, momentum: _of_shift(params, momentum).real, may_vanish=True),
    **_ON_ANY_FIELD,
)
def symmetric_shift(
    links: Links, psi: AnyField, *, direction: Direction, dagger: Flag = False, boundary: Boundary = PERIODIC
) -> Array:
    """(T + T†)/2, with the T of `covariant_shift`."""
    operator = NeighbourSum(links, [direction], boundary).onto(None, 0.5)
    return (operator.dagger if dagger else operator)(psi)


@entry(
    "laplacian",
    uses=["covariant_shift", glossary.SHIFT, glossary.DIRECTION_COUNT],
    settings={"alpha": Role.COUPLING(0.4, -0.03), **_SMEARING},
    identities=_identities(_of_wuppertal),
    **_ON_ANY_FIELD,
)
def wuppertal_smearing(
    links: Links,
    psi: AnyField,
    *,
    alpha: Real,
    iterations: Count,
    directions: Integers = SPACE,
    dagger: Flag = False,
    boundary: Boundary = PERIODIC,
) -> Array:
    """((1 + alpha·H)/(1 + 2d·alpha))ⁿ for n = iterations, where H = Σ_μ (T_μ + T_μ†) over the d `directions`, with the
    T of `covariant_shift`.
    """
    if not (norm := 1 + 2 * len(directions) * alpha):
        raise ParameterError(f"Wuppertal smearing divides by 1 + {2 * len(directions)}·alpha, which is 0")
    operator = Diffusion(links, alpha / norm, iterations, directions, boundary)
    return (operator.dagger if dagger else operator)(psi)


@entry(
    "laplacian",
    uses=["covariant_shift", glossary.SHIFT],
    settings={**_WIDTH, **_SMEARING},
    identities=_identities(_of_two_links),
    **{**_ON_ANY_FIELD, "reach": Reach(2)},
)
def two_link_smearing(
    links: Links,
    psi: AnyField,
    *,
    width: Real,
    iterations: Count,
    directions: Integers = SPACE,
    dagger: Flag = False,
    boundary: Boundary = PERIODIC,
) -> Array:
    """(1 + width²/(16n) Σ_μ (T_μ² + T_μ†² − 2))ⁿ for n = iterations, over `directions`, with the T of
    `covariant_shift`. It has no staggered phases, and keeps a site's place in its hypercube.
    """
    operator = Diffusion(links, width**2 / (16 * max(iterations, 1)), iterations, directions, boundary, length=2)
    return (operator.dagger if dagger else operator)(psi)


@action(
    "laplacian",
    ANY_FIELD,
    uses=["covariant_shift", glossary.SHIFT],
    settings={
        "kappa": Role.COUPLING(0.11, -0.07),
        "directions": Role.DIRECTIONS(DIRECTIONS, SPACE),
        **TWISTED_BOUNDARY,
    },
    has_propagator=False,
    identities=[
        *_identities(lambda params, momentum: 1 - params["kappa"] * _of_neighbours(params, momentum)),
        identities.SCHUR_COMPLEMENT,
    ],
    **_STENCIL,
)
def laplace(links: Array, *, kappa: Real, directions: Integers = DIRECTIONS, boundary: Boundary = PERIODIC) -> Laplace:
    """M = 1 − kappa·Σ_μ (T_μ + T_μ†) over `directions`, with the T of `covariant_shift`."""
    return Laplace(links, kappa, directions, boundary)
