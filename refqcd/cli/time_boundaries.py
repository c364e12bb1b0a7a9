"""What `flow`, `smear` and `measure` need for a file with open or SF boundaries in time."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
import typer

from refqcd_backends import Array, Backend, FieldError, ParameterError, lattice_extents, namespace, persist, to_numpy

from .. import gauge
from ..gauge.loops import plaquette_sum_per_site
from ..io.boundaries import Boundaries
from ..io.format import StoredField, Summary
from ..io.means import UNITARY
from ..io.payload import Payload
from ..io.reading import read_links
from ..io.samples import links_in, patch
from ..io.statements import Statement
from ..io.verification import find_boundaries
from ..io.writing import Target
from ..lattice.time_boundary import NO_ANGLES, TimeBoundary, three_angles
from ..parameters import words
from .common import progress_display
from .gauge_files import check_time_boundaries_only
from .outputs import Row, print_warning

PhiPrimeOption = Annotated[
    str | None,
    typer.Option("--phi-prime", metavar="A,B", help="The angles of an SF boundary t = Lt, which the file lacks."),
]
_UNIT_LINKS_SHOWN, _ANGLES_FIT = 1e-10, 1e-7
"""How well a header's plaquette must agree to stand in for the angles, and to accept those that are given."""


class Configuration(NamedTuple):
    """A file's links in double precision, and their time boundary if they are not periodic."""

    links: Array
    boundary: TimeBoundary | None

    @property
    def settings(self) -> Row:
        """Describe the boundary for a report."""
        if (own := self.boundary) is None:
            return {}
        angles = {"phi": own.phi} if own.starts_with_sf else {}
        return {"time_boundary": own.ends, **angles, **({"phi_prime": own.phi_prime} if own.ends_with_sf else {})}

    def means(self) -> dict[str, Array]:
        """Measure the plaquettes, and the trace of the links that exist."""
        links, own, stored = self.links, self.boundary, 4 * lattice_extents(self.links)[3]
        existing = stored - bool(own and not own.ends_with_sf)
        return {
            "plaquette": gauge.plaquette(links, time_boundary=own),
            "plaquette_spatial": gauge.plaquette(links, "spatial", time_boundary=own),
            "plaquette_temporal": gauge.plaquette(links, "temporal", time_boundary=own),
            "link_trace": gauge.link_trace(links) * (stored / existing),
        }

    def write(self, target: Target) -> None:
        """Store the links, with the boundary and openQCD's plaquette wherever the format has a place for them."""
        links, own = self
        if own:
            (links,) = persist(links)
            stated = 3 * float(to_numpy(plaquette_sum_per_site(links, own))) if own.ends_with_sf else None
            target = replace(target, carried=Summary(Boundaries.from_words(["periodic"] * 3 + [own.ends]), stated))
        with progress_display("writing") as progress:
            target.write(links, progress)


def slice_sums(density: Array) -> Array:
    """Sum a density `[t, z, y, x]` over each time slice."""
    return namespace(density).sum(density, axis=(1, 2, 3))


def parse_phi_prime(text: str | None) -> tuple[float, ...] | None:
    """Read the value of --phi-prime."""
    return None if text is None else three_angles("--phi-prime", words(text))


def load_configuration(
    stored: StoredField,
    no_verify: bool,
    backend: Backend,
    phi_prime: tuple[float, ...] | None,
    *,
    takes_sf: bool = True,
) -> Configuration:
    """Read an opened file, and find its boundary, which may show only in the header's plaquette."""
    path, colours = stored.payload.path, stored.payload.shape[-1]
    with progress_display("verifying") as progress:
        found = find_boundaries(stored, backend, progress, verified=not no_verify)
    check_time_boundaries_only(path, found.boundaries)
    own = None if found.boundaries.are_periodic else TimeBoundary(found.boundaries.t)
    if phi_prime is not None and not (own and own.ends_with_sf):
        raise ParameterError(f"--phi-prime is for an SF boundary, and the boundaries of {path} are {found.boundaries}")
    if own and own.ends_with_sf and not takes_sf:
        raise FieldError(
            f"the boundaries of {path} are {found.boundaries}, whose fixed links this command would change"
        )
    if own and own.ends_with_sf and colours != 3:
        raise FieldError(f"{path} holds SU({colours}) links, and there are formulas for an SF boundary only in SU(3)")
    links = read_links(stored, backend)
    if own is None:
        return Configuration(links, None)
    if own.starts_with_sf:
        own = replace(own, phi=_first_angles(stored.payload))
    if own.ends_with_sf:
        own, stated = replace(own, phi_prime=phi_prime or NO_ANGLES), found.sf_plaquette
        if phi_prime is None and not (stated and _mismatch(links, own, stated) <= _UNIT_LINKS_SHOWN):
            raise ParameterError(
                f"the boundaries of {path} are {found.boundaries}, and no file holds the links of the slice t = Lt; "
                "give their angles as --phi-prime A,B"
            )
        if phi_prime and stated and not no_verify and not (mismatch := _mismatch(links, own, stated)) <= _ANGLES_FIT:
            raise ParameterError(
                f"with the angles of --phi-prime, the plaquette of {path} is {mismatch:.2g} away from what "
                f"{stated.source} states; correct them, or give --no-verify"
            )
    return Configuration(own.imposed(links), own)


def _first_angles(payload: Payload) -> tuple[float, ...]:
    """Find the φ for which the spatial links at t = 0 are diag(exp(iφ/L)). MILC stores them times a real factor."""
    links, extents = links_in(payload, patch(payload, 3, 0))[:3], np.array(payload.extents[:3])
    diagonal = np.diagonal(links[np.argmax(extents), 0, 0, 0, 0])
    first, second = (np.angle(diagonal[:2]) * extents.max()).tolist()
    angles, factor = (first, second, 0.0 - first - second), abs(diagonal[0])
    wanted = np.exp(1j * np.outer(1 / extents, angles))[:, None, None, None, None, None, :] * np.eye(3)
    if not np.abs(links - factor * wanted).max() < factor * UNITARY:
        raise FieldError(
            f"{payload.path} has an SF boundary, but its spatial links at t = 0 are not diag(exp(iφ/L)) with the same "
            "three angles φ in each direction"
        )
    if abs(factor - 1) > UNITARY:
        print_warning(f"the boundary links of {payload.path} carry a factor of {factor:.6g}, which is left out")
    return angles


def _mismatch(links: Array, boundary: TimeBoundary, stated: Statement) -> float:
    """openQCD's plaquette counts the slice t = Lt, and so it tests that slice's angles."""
    return abs(float(to_numpy(plaquette_sum_per_site(links, boundary))) - stated.value)
