"""The lowest modes of the Wilson operator's normal forms, and of the Laplacian on each time slice."""

import functools
from typing import Annotated, Any

import numpy as np

from refqcd_backends import Array, ParameterError, backend_of, lattice_extents, namespace

from ...algebra.representations import represent
from ...conventions.normalisation import Normalisation
from ...dirac import Laplacian, Operator, Wilson
from ...gauge.fields import random_gauge_transformation, transform_links, unit_links
from ...lattice.boundary import PERIODIC
from ...lattice.fields import precision_of, random_spinor
from ...lattice.kinds import COLOUR_VECTOR, NUMBERS, SPINOR, ArrayKind
from ...lattice.parity import embed_parity, take_parity
from ...operators.laplacian import SPACE
from ...parameters import Boundary, Flag, Kind, Parity, PerSlice, Real, one_of, whole_number
from ...solvers import lowest_eigenpairs
from .. import glossary
from ..actions import apply_on_parity, form_of, scaled
from ..conditions import Conditions
from ..eigen_conditions import Spectrum, eigen_conditions
from ..entry import SOLVE_STAGES, UNBOUNDED, Call, Identity, Params, entry
from ..even_odd_forms import FULL, WHOLE_FORMS
from ..inputs import Lattice, Links
from ..options import BOUNDARY, DAGGER, PARITY, SCALE, TWISTED_BOUNDARY, WILSON_MASS
from ..roles import Role
from ..supported_groups import Groups

_MOST_MODES = 1024
Modes = Annotated[int, Kind(f"a whole number from 1 to {_MOST_MODES}", lambda n: whole_number("", n, 1, _MOST_MODES))]
Slice = Annotated[
    int | None, Kind("a time slice, or null for all", lambda t: None if t is None else whole_number("", t))
]

EIGENPAIRS = glossary.Term(
    "values vectors λ v",
    "`values` has the `count` lowest eigenvalues λ, rising, each as often as its multiplicity. `vectors` has their "
    "eigenvectors v along a first axis, unless `values_only` is set. Any phases pass, and any basis for equal "
    "eigenvalues: the vectors must be orthonormal, have small residuals, and leave out no low mode.",
)
_EIGEN: dict[str, Any] = {
    "stages": SOLVE_STAGES,
    "reach": UNBOUNDED,
    "accuracy": "iterative",
    "long": True,
    "groups": Groups.ALL,
}
_COUNT = {"count": Role.OPTION(4, 7), "values_only": Role.OPTION(False, True)}


def _declarations(field: ArrayKind, spectrum_of: Any) -> dict[str, Any]:
    conditions = Conditions(("values", "vectors"), functools.partial(eigen_conditions, spectrum_of))
    return {
        "outputs": {"values": NUMBERS, "vectors": field.with_right_hand_sides()},
        "conditions": conditions,
        **_EIGEN,
    }


def _field_for(links: Array, spins: int) -> Array:
    where: dict[str, Any] = {"precision": precision_of(links), "backend": backend_of(links)}
    return random_spinor(lattice_extents(links), seed=0, spins=spins, colours=links.shape[-1], **where)


def _values(call: Call, links: Array, **changes: Any) -> Array:
    return call.run([links], values_only=True, **changes)["values"]


def _gauge_invariance(call: Call) -> tuple[Array, Array]:
    links = call.inputs[0]
    g = random_gauge_transformation(lattice_extents(links), seed=2, colours=links.shape[-1])
    return _values(call, transform_links(g, links)), _values(call, links)


def _free_field(call: Call, directions: int) -> tuple[Array, Array]:
    """Return unit links, and the momenta `[direction, number]` that fit their boundary phases."""
    extents, phases = lattice_extents(call.inputs[0]), call.value(Role.BOUNDARY)
    numbers = np.indices(extents[:directions]).reshape(directions, -1)
    momenta = (2 * np.pi * numbers + np.angle(phases)[:directions, None]) / np.array(extents)[:directions, None]
    return unit_links(extents, colours=call.inputs[0].shape[-1]), momenta


def _has_free_spectrum(call: Call) -> bool:
    return call.value(Role.FORM, FULL) == FULL and np.allclose(np.abs(call.value(Role.BOUNDARY)), 1)


def _free_wilson(call: Call) -> tuple[Array, ...]:
    """Each momentum has the eigenvalue (mass + Σ (1 − cos p))² + Σ sin² p, once for each spin and colour."""
    links, p = _free_field(call, 4)
    values = (call.params["mass"] + (1 - np.cos(p)).sum(axis=0)) ** 2 + (np.sin(p) ** 2).sum(axis=0)
    want = np.sort(np.repeat(values, 4 * call.entry.group.dimension))[:7]
    return _values(call, links, count=len(want), scale=1.0), want, values.mean()


def _free_laplacian(call: Call) -> tuple[Array, ...]:
    links, p = _free_field(call, len(SPACE))
    values = 4 * (np.sin(p / 2) ** 2).sum(axis=0)
    want = np.sort(np.repeat(values, call.entry.group.dimension))[:14]
    return _values(call, links, count=len(want), time_slice=0), want, values.mean()


def _wilson_normal(links: Array, params: Params) -> Operator:
    dirac = scaled(Wilson(links, params["mass"], boundary=params["boundary"]), params["scale"])
    return form_of(dirac, params["form"], params["parity"], params["dagger"], normal=True)


def _fermions_links(call: Call) -> Array:
    return represent(call.inputs[0], call.entry.group.representation)


def _wilson_spectrum(call: Call) -> Spectrum:
    links, parity = _fermions_links(call), call.value(Role.PARITY)
    operator = _wilson_normal(links, call.params)
    shape = (*links.shape[1:-2], 4, links.shape[-1])
    return Spectrum(lambda fields: apply_on_parity(operator, fields, None, parity, flips=False), shape, parity=parity)


@entry(
    "eigen",
    uses=["wilson", EIGENPAIRS],
    settings={**WILSON_MASS, **_COUNT, **BOUNDARY, "form": Role.FORM(*WHOLE_FORMS), **PARITY, **DAGGER, **SCALE},
    normalisation=Normalisation.WILSON_OPERATOR,
    flips_parity=False,
    identities=[Identity("free spectrum", _free_wilson, _has_free_spectrum)],
    lattice=Lattice((4, 2, 2, 6)),
    **_declarations(SPINOR, _wilson_spectrum),
)
def wilson_eigenvectors(
    links: Links,
    *,
    mass: Real,
    count: Modes,
    values_only: Flag = False,
    boundary: Boundary = PERIODIC,
    form: Annotated[str, one_of(*WHOLE_FORMS)] = FULL,
    parity: Parity = None,
    dagger: Flag = False,
    scale: PerSlice = 1.0,
) -> dict[str, Array]:
    """The lowest modes of O†O, where O is the `form` of scale·M, or its adjoint with `dagger`, for the M of wilson."""
    params = {"mass": mass, "boundary": boundary, "form": form, "parity": parity, "dagger": dagger, "scale": scale}
    operator, like = _wilson_normal(links, params), _field_for(links, 4)
    modes = lowest_eigenpairs(operator, like if parity is None else take_parity(like, parity), count)
    if values_only:
        return {"values": modes.values}
    return {"values": modes.values, "vectors": modes.vectors if parity is None else embed_parity(modes.vectors, parity)}


def _slice_conflict(params: Params, lattice: Lattice) -> str:
    t, extent = params["time_slice"], lattice.extents[-1]
    return f"there is no time slice {t}, since the lattice has {extent}" if t is not None and t >= extent else ""


def _laplacian_spectrum(call: Call) -> Spectrum:
    links, t = _fermions_links(call), call.params["time_slice"]
    operator = -Laplacian(links, directions=SPACE, boundary=call.value(Role.BOUNDARY))
    slices = range(links.shape[1]) if t is None else range(t, t + 1)
    return Spectrum(operator, (*links.shape[1:-2], 1, links.shape[-1]), slices)


@entry(
    "eigen",
    uses=["laplacian", EIGENPAIRS],
    settings={**_COUNT, "time_slice": Role.OPTION(None, 1), **TWISTED_BOUNDARY},
    normalisation=Normalisation.NONE,
    identities=[
        Identity("gauge invariance", _gauge_invariance),
        Identity("free spectrum", _free_laplacian, _has_free_spectrum),
    ],
    conflict=_slice_conflict,
    lattice=Lattice((6, 2, 4, 4)),
    **_declarations(COLOUR_VECTOR, _laplacian_spectrum),
)
def laplacian_eigenvectors(
    links: Links, *, count: Modes, values_only: Flag = False, time_slice: Slice = None, boundary: Boundary = PERIODIC
) -> dict[str, Array]:
    """The lowest modes of −Δ on each time slice, where Δ is the `laplacian` of the directions x, y and z. `values` has
    a first axis t, and each slice of each vector has the norm 1. With a `time_slice`, the values are those of that
    slice alone, and the vectors are zero on the others.
    """
    if conflict := _slice_conflict({"time_slice": time_slice}, Lattice(lattice_extents(links))):
        raise ParameterError(conflict)
    own = links if time_slice is None else links[:, time_slice : time_slice + 1, ...]
    operator = -Laplacian(own, directions=SPACE, boundary=boundary)
    modes = lowest_eigenpairs(operator, _field_for(own, 1), count, each_slice=True)
    values, vectors, xp = modes.values, modes.vectors, namespace(modes.vectors)
    if time_slice is not None:
        values = values[0]
        vectors = xp.concat(
            [vectors if t == time_slice else xp.zeros_like(vectors) for t in range(links.shape[1])], axis=1
        )
    return {"values": values} if values_only else {"values": values, "vectors": vectors}
