"""A kernel on generated inputs, computed on one window of the lattice at a time."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from refqcd_backends import Backend, FieldError, ParameterError, get_backend

from ...catalogue.actions import operator_of_solve, solution_names, system_of
from ...catalogue.convention_factors import link_phases
from ...catalogue.convention_kernel import ConventionKernel, resolve_kernel, why_not_finite
from ...catalogue.entry import Call, Entry
from ...catalogue.inputs import Lattice
from ...catalogue.right_hand_sides import has_several
from ...catalogue.roles import Role
from ...catalogue.time_boundaries import BOUNDARY_DEPTH, angles_over_extents
from ...catalogue.variants import declared_values
from ...conventions.arrangement import HostArray, Shape
from ...conventions.boundaries import MovedAngles
from ...conventions.named import Convention
from ...conventions.translation import Outputs
from ...generator import GeneratedField
from ...lattice.groups import SU3, Group
from ...lattice.kinds import CLOVER_TERM, DENSITY, LINKS, NUMBERS, PHASED_LINKS, ArrayKind
from ..comparison.difference import compare
from ..comparison.precisions import PRECISIONS
from ..comparison.reference import Reference
from .windows import WIDEST_CLUSTER, Sites, Window, check_size, clusters_of, stand_in, with_extents

LARGEST_WINDOW_BYTES = 1 << 30
"""The inputs of one window. An eager run needs about ten times as much."""
_MOST_SLOTS = 2048
_PROBE_EXTENT = 4
_WHOLE = "check it whole, without --sampled"


class Output(NamedTuple):
    """What a kernel gives, without its values."""

    kind: ArrayKind
    shape: Shape
    dtype: np.dtype[Any]

    @property
    def site_shape(self) -> Shape:
        """The axes of a field's values at one site."""
        return (*self.shape[:-6], *self.shape[-2:]) if self.kind != DENSITY else ()

    @property
    def reals_of_site(self) -> int:
        return math.prod(self.site_shape) * (1 + (self.dtype.kind == "c"))


class CannotSampleError(ParameterError):
    """A kernel's result at a site cannot be computed from a window around it."""


def check_slots(count: int) -> None:
    """Refuse so many slices and right-hand sides that not even the least window could be held."""
    if count > _MOST_SLOTS:
        raise CannotSampleError(f"a field has {count} slices and right-hand sides, and the limit is {_MOST_SLOTS}")


def check_sampled_group(group: Group) -> None:
    """Refuse a group whose fields the generator cannot make."""
    if group != SU3:
        raise CannotSampleError(f"the generated inputs of a sampled case are those of SU(3), not of {group}; {_WHOLE}")


def why_not_sampled(entry: Entry) -> str:
    """Say why a kernel cannot be sampled, whatever its parameters are. The text is empty if it can."""
    if entry.conditions:
        reason = "its result is not unique, and the conditions that judge it need the whole lattice"
    elif entry.name_of(Role.REPRESENTATION) and entry.inputs:
        reason = "samples hold fields of SU(3) in the fundamental representation only"
    elif not any(kind.is_field for kind in entry.outputs.values()):
        reason = "it gives only numbers or tables, which belong to no site"
    elif any(kind.is_coarse for kind in (*entry.inputs.values(), *entry.outputs.values())):
        reason = "the fields of a coarse lattice are not generated"
    elif entry.reach.per_step is None and entry.is_users:
        reason = "it declares no `reach`, so nothing bounds the inputs that its result at a site depends on"
    elif entry.reach.per_step is None and entry.execution == "movement":
        reason = "it moves sites to other places, so its result at a site does not come from a window around that"
    elif entry.reach.per_step is None and not entry.inverts:
        reason = "its results depend on the whole lattice, and do not solve an equation that could be tested locally"
    elif not _changes_a_field(entry):
        reason = "it changes no field, and its numbers belong to no site"
    else:
        return ""
    return f"{entry.name} cannot be sampled: {reason}; {_WHOLE}"


def _changes_a_field(entry: Entry) -> bool:
    """A reduction that hands its operands back would pass whatever its sum is."""
    if NUMBERS not in entry.outputs.values() or not entry.inputs.keys() & entry.outputs.keys():
        return True
    lattice = Lattice((_PROBE_EXTENT,) * 4)
    params = entry.read({name: first for name, (first, *_) in declared_values(entry, lattice).items()})
    call = Call(entry, entry.seeded_inputs(params, lattice, 0), params)
    given = dict(zip(call.input_kinds, call.inputs, strict=True))
    fields = {name: out for name, out in call.run().items() if call.output_kind(name).is_field}
    return any(name not in given or not np.array_equal(out, given[name]) for name, out in fields.items())


@dataclass(frozen=True)
class _AnglesOnWindow(MovedAngles):
    """Gives the phases of a window's global positions, whatever extents it is asked about."""

    window: Window | None = None

    def site_phases(self, extents: Sequence[int]) -> HostArray:
        return self._shifted(0, 0)

    def link_phases(self, extents: Sequence[int], length: int) -> HostArray:
        return np.stack([self._shifted(0, 0).conj() * self._shifted(mu, length) for mu in range(4)])

    def _shifted(self, mu: int, length: int) -> HostArray:
        assert self.window is not None
        grid, lattice = list(self.window.grid), self.window.lattice
        grid[mu] = (grid[mu] + length) % lattice[mu]
        parts = zip(self.spread, self.first, grid, lattice, strict=True)
        angle = sum(spread / extent * x + first * (x > 0) for spread, first, x, extent in parts)
        return np.asarray(np.exp(1j * angle)[..., None, None])


@dataclass(frozen=True, eq=False)
class WindowedKernel:
    """A kernel as a convention states it. The generator's field number n is its input number n."""

    convention: Convention
    name: str
    params: Mapping[str, Any]
    shapes: tuple[Shape, ...]
    """The native shapes of the inputs on the whole lattice."""
    seed: int

    def __post_init__(self) -> None:
        check_size(self.lattice)
        check_slots(max((math.prod(shape[:-6]) for shape in self.shapes), default=1))
        if reason := why_not_sampled(self.entry):
            raise CannotSampleError(reason)
        if any(shape[-6:-2] != self.shapes[0][-6:-2] for shape in self.shapes):
            raise FieldError(f"the inputs of a sampled case lie on one lattice, and have the shapes {self.shapes}")
        window = self.around(self.corner, [WIDEST_CLUSTER] * 4)
        if (size := self.bytes_on(window)) > LARGEST_WINDOW_BYTES:
            fewer = "take fewer steps, or " if self.entry.value(self.kernel.params, Role.STEPS, 1) > 1 else ""
            raise CannotSampleError(
                f"{self.entry.name} cannot be sampled with these parameters: its result at a site depends on inputs "
                f"{self.reach} sites away, so a window has {'x'.join(map(str, window.extents))} sites and "
                f"{size / 2**30:.1f} GiB of inputs, and the limit is {LARGEST_WINDOW_BYTES >> 30} GiB; {fewer}{_WHOLE}"
            )

    @property
    def lattice(self) -> Shape:
        return self.shapes[0][-6:-2][::-1] if self.shapes else ()

    @functools.cached_property
    def kernel(self) -> ConventionKernel:
        """The kernel on a small lattice, for all that does not depend on the extents."""
        return self._resolved(stand_in(self.lattice), self.params)

    @property
    def entry(self) -> Entry:
        return self.kernel.entry

    @functools.cached_property
    def applied(self) -> Call:
        """What is run on a window, on arbitrary inputs: the kernel itself, or for a solve its operator."""
        call = self.kernel.call([np.zeros(shape, complex) for shape in self.kernel.shapes], get_backend("numpy"))
        if not self.entry.inverts:
            return call
        return operator_of_solve(system_of(call, self._solutions[0]), call.inputs[-1])

    @property
    def _solutions(self) -> list[str]:
        shifts = self.entry.value(self.kernel.params, Role.SHIFTS)
        return list(self.entry.outputs) if shifts is None else solution_names(shifts)

    @functools.cached_property
    def outputs(self) -> dict[str, Output]:
        """Describe all outputs, under the convention's names, as they would be on the whole lattice."""
        kernel = self.kernel
        if self.entry.inverts:
            like = kernel.translation.renamed(dict.fromkeys(self._solutions, self.applied.inputs[-1]))
        else:
            probe = Window.around(self.lattice, [0] * 4, [_PROBE_EXTENT] * 4, [0] * 4)
            like = self.reference(probe, get_backend("numpy")).outputs
        kinds = {name: kernel.output_kind(name) for name in like}
        return {
            name: Output(kind, with_extents(out.shape, self.lattice) if kind.is_field else out.shape, out.dtype)
            for (name, kind), out in zip(kinds.items(), like.values(), strict=True)
        }

    @property
    def sampled_outputs(self) -> dict[str, Output]:
        return {name: output for name, output in self.outputs.items() if output.kind.is_field}

    @property
    def reach(self) -> int:
        return (self.applied.entry.field_reach(self.applied.params) or 0) + self.applied.entry.reach.links_beyond

    @property
    def margins(self) -> Shape:
        """How many slices of each direction a window needs on each side of the sites that it serves."""
        has_ends = self.entry.name_of(Role.TIME_BOUNDARY) is not None  # A window takes its own ends for boundaries.
        return (*[self.reach] * 3, self.reach + BOUNDARY_DEPTH * has_ends)

    @property
    def corner(self) -> Shape:
        """The first site of the widest cluster that holds the lattice's corner, and that needs the least window."""
        return tuple(-2 + margin % 2 for margin in self.margins)

    def windows(self, sites: Sites) -> Iterator[tuple[slice, Window]]:
        """Cut a list of sites into runs that lie close together, and give each run its window."""
        return ((run, self.around(*box)) for run, box in clusters_of(sites, self.lattice, self.margins))

    def around(self, first: Sequence[int], lengths: Sequence[int]) -> Window:
        """Return the window on which the outputs are right in a box."""
        window = Window.around(self.lattice, first, lengths, self.margins)
        if not angles_over_extents(self.entry, self.kernel.params):
            return window
        # One factor of the angles must suit all directions, so the window needs the lattice's proportions in space.
        parts = math.gcd(*self.lattice[:3])
        units = np.floor_divide(self.lattice[:3], parts)
        taken = int(np.ceil(window.extents[:3] / units).max())
        more = (taken + (taken + parts) % 2) * units - window.extents[:3]
        return Window.around(self.lattice, first, np.add(lengths, [*more, 0]).tolist(), self.margins)

    def bytes_on(self, window: Window) -> int:
        """Return the size of the inputs on a window."""
        return np.dtype(complex).itemsize * sum(math.prod(with_extents(s, window.extents)) for s in self.shapes)

    @functools.cached_property
    def fields(self) -> list[GeneratedField]:
        """The generated field that each input is made of."""
        return [self._generated(number, kind) for number, kind in enumerate(self.kernel.input_kinds)]

    def _generated(self, number: int, kind: ArrayKind) -> GeneratedField:
        layout, count, shape = self.convention.layout, self.kernel.right_hand_sides, self.shapes[number]
        several = bool(count) and has_several(kind)
        leading = shape[several:-6]
        kind = replace(kind, leading=leading, internal=shape[-2:]) if kind.is_fermion else kind  # type: ignore[arg-type]
        is_balanced = kind == CLOVER_TERM and layout.clover_packing == "quda-device"
        return GeneratedField(
            LINKS if self.holds_link_factors(kind) else kind,
            self.lattice,
            seed=self.seed,
            field=number,
            ls=leading[-1] if leading else None,
            right_hand_sides=count if several else None,
            clover_diagonal=layout.clover_diagonal if is_balanced else None,
        )

    def holds_link_factors(self, kind: ArrayKind) -> bool:
        """Say whether an input must be SU(3) links with the layout's time sign and anisotropy, to be compressed."""
        return kind == PHASED_LINKS and self.convention.layout.packing_of(kind) is not None

    def inputs(self, window: Window) -> list[HostArray]:
        """Generate the convention's inputs on a window."""
        inputs, layout = [field.at(*window.grid) for field in self.fields], self.convention.layout
        for links, kind in zip(inputs, self.kernel.input_kinds, strict=True):
            if self.holds_link_factors(kind):
                links[:3] /= layout.link_anisotropy
                links[3, -1] *= layout.link_time_sign if window.has_last_slice[3] else 1
        return inputs

    def _resolved(self, extents: Shape, params: Mapping[str, Any]) -> ConventionKernel:
        return resolve_kernel(self.convention, self.name, params, [with_extents(s, extents) for s in self.shapes])

    def on(self, window: Window, params: Mapping[str, Any] | None = None) -> ConventionKernel:
        """Return the kernel on a window, perhaps with other parameters. Its phases are those of the whole lattice."""
        kernel = self._resolved(window.extents, self.params if params is None else params)
        if (boundary := kernel.entry.value(kernel.params, Role.BOUNDARY)) is not None:
            phases = tuple(np.where(window.has_last_slice, boundary, 1).tolist())
            kernel = replace(kernel, params={**kernel.params, **kernel.entry.named({Role.BOUNDARY: phases})})
        fraction = window.extents[0] / self.lattice[0]
        for name in angles_over_extents(kernel.entry, kernel.params):
            kernel = replace(kernel, params={**kernel.params, name: tuple(fraction * a for a in kernel.params[name])})
        if not kernel.frame.angles:
            return kernel
        angles = _AnglesOnWindow(kernel.frame.angles.spread, kernel.frame.angles.first, window)
        moved = link_phases(kernel.entry, self.convention.formulas, angles, window.extents)
        translation = replace(kernel.translation, factors={**kernel.translation.factors, **moved})
        return replace(kernel, frame=replace(kernel.frame, angles=angles), translation=translation)

    def reference(self, window: Window, backend: Backend) -> Reference:
        """Prepare the run on a window. Its outputs are right at the sites that the window holds with their margins."""
        kernel = self.on(window)
        return Reference(kernel.call(self.inputs(window), backend), kernel.translation)

    def fields_of(self, reference: Reference, window: Window) -> Outputs:
        """Run a window's reference, and return the outputs that are fields, in the convention's frame."""
        frame = self.on(window).frame
        outputs = {name: out for name, out in reference.outputs.items() if reference.kind(name).is_field}
        if reason := why_not_finite(outputs):
            raise FieldError(reason)
        return {name: frame.from_native(out, reference.kind(name)) for name, out in outputs.items()}

    def at(self, sites: Sites, backend: Backend) -> Outputs:
        """Compute the right values `[site, ..., i, j]` of all fields at some sites."""
        parts: dict[str, list[HostArray]] = {}
        for run, window in self._whole_lattice() if self.entry.inverts else self.windows(sites):
            for name, field in self.fields_of(self.reference(window, backend), window).items():
                parts.setdefault(name, []).append(window.pick(field, sites[run]))
        return {name: np.concatenate(own) for name, own in parts.items()}

    def check_declared_reach(self) -> None:
        """Refuse a user's own reference whose result changes with the window. Tests do this for the catalogue."""
        backend, centre = get_backend("numpy"), np.floor_divide(self.lattice, 2)
        for site in (centre, 0 * centre):
            windows = self.around(site.tolist(), [1] * 4), self.around((site - 2).tolist(), [5] * 4)
            small, large = (
                np.concatenate(
                    [w.pick(out, site[None]).ravel() for out in self.fields_of(self.reference(w, backend), w).values()]
                )
                for w in windows
            )
            if not compare(small, large, PRECISIONS["double"].ceiling):
                raise CannotSampleError(
                    f"{self.entry.name} cannot be sampled: its result at a site depends on more than the inputs within "
                    f"its declared reach of {self.reach}, or on the site's position; correct `reach`, or {_WHOLE}"
                )

    def _whole_lattice(self) -> Iterator[tuple[slice, Window]]:
        window = Window.whole(self.lattice)
        if (size := self.bytes_on(window)) > LARGEST_WINDOW_BYTES:
            raise CannotSampleError(
                f"the right samples of {self.entry.name} take a solve on the whole lattice, whose inputs have "
                f"{size / 2**30:.1f} GiB, and the limit is {LARGEST_WINDOW_BYTES >> 30} GiB; `check` does not need "
                "them, since it tests your solution by its residual"
            )
        yield slice(None), window
