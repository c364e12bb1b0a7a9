"""Entries whose fields lie on two lattices, and have as many components as their parameters say."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from refqcd_backends import BACKENDS, Array, Backend, FieldError, ParameterError

from ..conventions.translation import Shapes
from ..lattice.kinds import COLOUR_VECTOR, SPINOR, ArrayKind
from ..multigrid import block_orthonormalise
from ..multigrid.blocks import coarse_extents
from ..multigrid.coarse_operator import HOPS, STENCIL, adjoint_links
from ..multigrid.transfer import PARITY, SPIN
from ..parameters import whole_number
from .entry import CATALOGUE, Entry, Params, entry
from .inputs import ROUGH, Lattice

_F = TypeVar("_F", bound=Callable[..., Any])

COARSE_FIELD = ArrayKind("coarse field", "fermions", is_coarse=True)
COARSE_LINKS = ArrayKind("coarse links", "matrices", (len(STENCIL),), leading_axis="link", is_coarse=True)
FINE_FIELD = replace(SPINOR, name="field of the finer lattice")
FINE_LINKS = replace(COARSE_LINKS, name="coarse links of the finer lattice")
VECTORS = replace(SPINOR, name="near-null vectors", leading=(None,), leading_axis="vector")
BASIS = replace(VECTORS, name="basis")
"""Vectors that in practice are orthonormal on each block. Some codes rely on that, so the seeded ones are."""
SPARE_VECTORS = replace(VECTORS, name="near-null vectors, of which the first are used")

FINE_KINDS = ("spinor", "staggered", "coarse")
_MOST_VECTORS = 512


def chirality_of(fine: str, chiral: bool) -> str | None:
    """Say what splits a kind of fine field into its chiralities, if it is split."""
    return (PARITY if fine == "staggered" else SPIN) if chiral else None


@dataclass(frozen=True, kw_only=True, eq=False)
class MultigridEntry(Entry):
    """It declares the kinds above, which get their lengths from `vectors`, `chiral`, `fine` and `fine_vectors`."""

    fine: str = "spinor"
    """The kind of its fine fields, unless a parameter chooses that."""

    def _completed(self, params: Params) -> dict[str, Any]:
        return {"fine": self.fine} | {name: params.get(name, own.values[0]) for name, own in self.settings.items()}

    def _sized(self, kind: ArrayKind, params: Params) -> ArrayKind:
        params = self._completed(params)
        count, chiralities = whole_number("vectors", params["vectors"], 1, _MOST_VECTORS), 1 + params["chiral"]

        def coarse(kind: ArrayKind, count: int) -> ArrayKind:
            return replace(kind, internal=(chiralities, count) if kind.is_fermion else (chiralities * count,) * 2)

        if kind in (COARSE_FIELD, COARSE_LINKS):
            return replace(coarse(kind, count), block=tuple(params.get("block", kind.block)))
        if kind not in (FINE_FIELD, FINE_LINKS, VECTORS, BASIS):
            return kind
        if params["fine"] == "coarse":
            finer = whole_number("fine_vectors", params["fine_vectors"], 1, _MOST_VECTORS)
            fine = coarse(COARSE_LINKS if kind == FINE_LINKS else COARSE_FIELD, finer)
        else:
            fine = SPINOR if params["fine"] == "spinor" else COLOUR_VECTOR
        is_stack = kind in (VECTORS, BASIS)
        return replace(fine, name=kind.name, leading=(count,), leading_axis=kind.leading_axis) if is_stack else fine

    def inputs_for(self, params: Params) -> dict[str, ArrayKind]:
        return {name: self._sized(kind, params) for name, kind in self.inputs.items()}

    def kind_of_output(self, output: str, params: Params, shapes: Shapes, right_hand_sides: int = 0) -> ArrayKind:
        kind = super().kind_of_output(output, params, shapes)
        return self._sized(kind, params).with_right_hand_sides() if right_hand_sides else self._sized(kind, params)

    def why_invalid(self, params: Params, lattice: Lattice) -> str:
        try:
            coarse_extents(lattice.extents, params.get("block", COARSE_FIELD.block))
        except ParameterError as error:
            return str(error)
        return super().why_invalid(params, lattice)

    def check_inputs(self, shapes: Shapes, params: Params, right_hand_sides: int = 0) -> None:
        try:
            super().check_inputs(shapes, params, right_hand_sides)
        except FieldError as error:
            sizes = [f"{name}={params[name]}" for name in ("vectors", "chiral", "fine") if name in params]
            raise FieldError(f"{error} (with {', '.join(sizes)})") from None
        coarse_extents(shapes[0][-6:-2][::-1], params.get("block", COARSE_FIELD.block))

    def seeded_inputs(
        self,
        params: Params,
        lattice: Lattice,
        seed: int,
        links: str = ROUGH,
        right_hand_sides: int = 0,
        holder: Backend = BACKENDS["numpy"],
    ) -> tuple[np.ndarray[Any, Any], ...]:
        own = self._completed(params)
        coarse_extents(lattice.extents, own.get("block", COARSE_FIELD.block))
        drawn = super().seeded_inputs(
            params, lattice._replace(ls=own["vectors"]), seed, links, right_hand_sides, holder
        )
        if right_hand_sides:  # Each of them has come through here already.
            return drawn
        return tuple(map(functools.partial(_prepared, own), self.inputs.values(), drawn))


def _prepared(params: Params, kind: ArrayKind, noise: Array) -> Array:
    if kind == BASIS:
        return block_orthonormalise(noise, params["block"], chirality=chirality_of(params["fine"], params["chiral"]))
    if kind not in (COARSE_LINKS, FINE_LINKS):
        return noise
    # Each matrix gets a norm near 1, and the site term 5 more, so that it has an inverse and solves are quick.
    size = noise.shape[-1]
    links = noise / (2 * size**0.5) + 5 * np.eye(size) * (np.arange(len(STENCIL)) == len(HOPS)).reshape(-1, *[1] * 6)
    if params.get("symmetric"):
        signs = np.where(np.arange(size) < params["vectors"], 1, -1)
        return (links + np.outer(signs, signs) * adjoint_links(links)) / 2
    return links


def as_multigrid(name: str, **changes: Any) -> None:
    """Make a `MultigridEntry` of an entry that is listed already."""
    declared: Mapping[str, Any] = {own.name: getattr(CATALOGUE[name], own.name) for own in fields(Entry)}
    CATALOGUE[name] = MultigridEntry(**{**declared, **changes})


def multigrid_entry(*, fine: str = "spinor", **declarations: Any) -> Callable[[_F], _F]:
    """As `entry`."""

    def register(function: _F) -> _F:
        as_multigrid(entry("multigrid", **declarations)(function).__name__, fine=fine)
        return function

    return register
