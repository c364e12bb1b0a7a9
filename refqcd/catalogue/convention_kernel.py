"""A kernel as someone's convention states it, and the catalogue's kernel that computes it."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Backend, FieldError, ParameterError, lazy_or_numpy

from ..conventions.arrangement import HostArray
from ..conventions.boundaries import ANGLE_UNITS, SPREAD, MovedAngles, by_direction
from ..conventions.format_1 import convention_in_format
from ..conventions.formulas import Formulas, Frame
from ..conventions.named import Convention, get_convention
from ..conventions.normalisation import (
    Normalisation,
    beta_of_action,
    kappa_b,
    kappa_of,
    staggered_factors,
    wilson_in_kappa,
)
from ..conventions.registry import CATALOGUE_PREFIX, KNOWN_IN_ANY_GROUP, find_kernel, means_catalogue, translate
from ..conventions.translation import Outputs, Shapes, Translation
from ..lattice.boundary import PERIODIC
from ..lattice.groups import SU3
from ..lattice.kinds import ANY_FIELD, ArrayKind, Shape, default_kind
from ..parameters import Angles, Parameter, Real, kind_of, read_parameter, read_parameters
from . import CATALOGUE, Entry, find_entry
from .convention_factors import action_constants, link_phases, quantity_factors
from .entry import Call, Params
from .even_odd_forms import DIAGONAL, DIAGONAL_INVERSE
from .groups import for_inputs, own_group_parameters, split_group
from .inputs import Lattice
from .options import WILSON_MASS
from .right_hand_sides import count_in, shapes_of_one, split_count
from .roles import Role
from .variants import declared_values

KAPPA = "kappa"
_KAPPA_PARAMETER = Parameter(kind_of(Real), inspect.Parameter.empty)
_MASSES_OF_HOPS = WILSON_MASS["mass"].values
"""They give the values of κ for a bare hop that carries it."""
THETA = "theta"
_THETA_PARAMETER = Parameter(kind_of(Angles), (0.0, 0.0, 0.0, 0.0))
_ANGLES = np.array([(3.9, -1.25, 0.54, -4.4), (-7.1, 4.6, -3.5, 0.8)])
"""In radians. Those beyond π tell an angle from its phase."""
_FACTOR_PARTS = ("force_factor", "momentum_factor")
_FIELD_PARTS = ("basis", "hop_sign", "boundary", "link_boundary", *_FACTOR_PARTS)
"""The parts of the formulas that change fields only, and so suit a code's own kernels too."""


def _takes_kappa_for_mass(entry: Entry, formulas: Formulas) -> bool:
    return formulas.normalisation == KAPPA and entry.normalisation is Normalisation.WILSON_OPERATOR


def _carries_kappa(entry: Entry, formulas: Formulas) -> bool:
    return formulas.hop_factor == KAPPA and entry.normalisation is Normalisation.WILSON_HOP


def _takes_angles(entry: Entry, formulas: Formulas) -> bool:
    if formulas.angles == Formulas.angles or not entry.name_of(Role.BOUNDARY):
        return False
    if THETA in entry.parameters:
        raise ParameterError(f"{entry.name} has a parameter {THETA} of its own, so it cannot take the part angles")
    return True


def _defaults(entry: Entry, formulas: Formulas) -> dict[str, Any]:
    """Name the parameters whose default the convention chooses."""
    return entry.named(
        {
            Role.STAGGERED_PHASES: formulas.staggered_phases,
            Role.PROJECTION: formulas.hisq_projection,
            Role.HOP_SIGN: formulas.hop_sign,
        }
    )


def stated_parameters(entry: Entry, formulas: Formulas) -> dict[str, Parameter]:
    """List the parameters that a kernel of the catalogue has under a convention's formulas."""
    parameters = dict(entry.parameters)
    if _takes_kappa_for_mass(entry, formulas):
        del parameters[str(entry.name_of(Role.MASS))]
        parameters = {KAPPA: _KAPPA_PARAMETER} | parameters
    if _carries_kappa(entry, formulas):
        parameters[KAPPA] = _KAPPA_PARAMETER
    if _takes_angles(entry, formulas):
        parameters[THETA] = _THETA_PARAMETER
    for name, default in _defaults(entry, formulas).items():
        parameters[name] = parameters[name]._replace(default=default)
    return parameters


def stated_values(entry: Entry, formulas: Formulas, lattice: Lattice) -> dict[str, tuple[Any, ...]]:
    """Return the values to try for each of the `stated_parameters`, with the convention's names and signs.

    They describe the convention's version of the kernel: factors multiply its own normalisation.
    """
    values = declared_values(entry, lattice)
    if height := entry.name_of(Role.WALL_HEIGHT):
        values[height] = tuple(formulas.m5_sign * value for value in values[height])
    for name, default in _defaults(entry, formulas).items():
        values[name] = tuple(dict.fromkeys([default, *values[name]])) if len(values[name]) > 1 else (default,)
    if _takes_angles(entry, formulas):
        spread = np.equal(by_direction(formulas.boundary), SPREAD)  # A code that spreads some has no other angles.
        values[THETA] = (_THETA_PARAMETER.default, *(_ANGLES * (spread | ~spread.any()) / ANGLE_UNITS[formulas.angles]))
    masses = values[str(entry.name_of(Role.MASS))] if _takes_kappa_for_mass(entry, formulas) else _MASSES_OF_HOPS
    values[KAPPA] = values.get(KAPPA) or tuple(map(kappa_of, masses))
    parameters = stated_parameters(entry, formulas)
    return {name: tuple(read_parameter(parameters, name, value)[1] for value in values[name]) for name in parameters}


def _native_parameters(
    entry: Entry, formulas: Formulas, stated: Params, shapes: Shapes
) -> tuple[dict[str, Any], MovedAngles]:
    params = read_parameters(stated_parameters(entry, formulas), stated, entry.shapes_with_slices(shapes))

    def multiply(role: Role, factor: Any) -> None:
        if (name := entry.name_of(role)) is None:
            return
        if np.ndim(factor) and np.ndim(params[name]) and len(factor) != len(params[name]):
            raise ParameterError(f"{name} has {len(params[name])} entries, and b has {len(factor)}")
        product = np.multiply(params[name], factor)
        params[name] = tuple(product.tolist()) if product.ndim else product.item()

    multiply(Role.WALL_HEIGHT, formulas.m5_sign)
    multiply(Role.TWIST, formulas.twist_sign)
    multiply(Role.NUMERATOR_TWIST, formulas.twist_sign)
    multiply(Role.GAMMA5_SIGN, formulas.twist_sign)
    if entry.normalisation is Normalisation.WILSON_HOP:
        multiply(Role.FACTOR, {"1": 1, "-1/2": -0.5, KAPPA: params.get(KAPPA)}[formulas.hop_factor])
    elif _takes_kappa_for_mass(entry, formulas):
        params[str(entry.name_of(Role.MASS))], factor = wilson_in_kappa(params[KAPPA])
        multiply(Role.SCALE, factor)
    elif entry.normalisation is Normalisation.DOMAIN_WALL and formulas.normalisation == KAPPA:
        if entry.value(params, Role.BLOCK, DIAGONAL) in (DIAGONAL, DIAGONAL_INVERSE):
            height, b = entry.value(params, Role.WALL_HEIGHT), entry.value(params, Role.MOBIUS_B, 1.0)
            multiply(Role.SCALE, 2 * kappa_b(height, b))
    elif entry.normalisation is Normalisation.STAGGERED:
        for role, factor in zip((Role.SCALE, Role.HOP_FACTOR), staggered_factors(formulas.staggered), strict=True):
            multiply(role, factor)
    if formulas.beta_of == "plaquette" and (beta := entry.name_of(Role.BETA)):
        params[beta] = beta_of_action(params[beta], entry.value(params, Role.RECTANGLE_WEIGHT, 0.0))
    boundary = entry.value(params, Role.BOUNDARY, PERIODIC)
    theta = ANGLE_UNITS[formulas.angles] * np.array(params[THETA] if _takes_angles(entry, formulas) else (0, 0, 0, 0))
    if theta.any():
        multiply(Role.BOUNDARY, np.exp(1j * theta))
    return {name: params[name] for name in entry.parameters}, MovedAngles.of(
        formulas.boundary, boundary, theta.tolist()
    )


@dataclass(frozen=True)
class ConventionKernel:
    """A catalogue kernel with all its native parameters, and the way from a convention's fields to its own."""

    entry: Entry
    params: Params
    translation: Translation
    frame: Frame
    shapes: tuple[Shape, ...]
    """The native shapes of the inputs that the convention lists."""
    right_hand_sides: int = 0

    def chosen(self, inputs: Sequence[Any]) -> list[Any]:
        """Pick the inputs that the kernel takes from those that the convention lists."""
        picks = self.translation.inputs
        return list(inputs) if picks is None else [inputs[number] for number in picks]

    @property
    def input_kinds(self) -> list[ArrayKind]:
        """The kind of each of the convention's inputs. One that the kernel does not take has the default."""
        own = self.entry.kinds_of_inputs(self.params, self.chosen(self.shapes), self.right_hand_sides).values()
        kinds = dict(zip(self.chosen(range(len(self.shapes))), own, strict=True))
        return [kinds.get(number) or default_kind(shape) for number, shape in enumerate(self.shapes)]

    def stored_type(self, kind: ArrayKind) -> np.dtype[Any]:
        """Return the type of an input in double precision. Adjoint links are real, though a `Call` has them complex."""
        return np.dtype(np.float64 if kind.is_real_in(self.entry.group) else np.complex128)

    def output_kind(self, output: str) -> ArrayKind:
        """Return the kind of an output, which is named as the convention names it."""
        source, shapes = self.translation.source_of(output), self.chosen(self.shapes)
        return self.entry.kind_of_output(source, self.params, shapes, self.right_hand_sides)

    def call(self, fields: Sequence[HostArray], backend: Backend, precision: str = "double") -> Call:
        """Prepare the kernel's call on the convention's inputs, which have native axes already."""
        taken = self.chosen(list(zip(fields, self.input_kinds, strict=True)))
        names = self.entry.inputs_for(self.params)
        factors = {name: self.translation.factors.get(name) for name in names if name in self.entry.quantities}
        inputs = tuple(
            self.frame.to_native(_divided(lazy_or_numpy(field, np.complex128), factors.get(name)), kind)
            for name, (field, kind) in zip(names, taken, strict=True)
        )
        return Call(self.entry, inputs, self.params, backend, precision, self.right_hand_sides)

    def compute(self, fields: Sequence[HostArray], backend: Backend) -> Outputs:
        """Compute in double precision, from the convention's inputs to its outputs, all with native axes."""
        outputs = self.translation.renamed(self.call(fields, backend).run())
        if reason := why_not_finite(outputs):
            raise FieldError(reason)
        return {
            name: self.frame.from_native(lazy_or_numpy(out), self.output_kind(name)) for name, out in outputs.items()
        }

    def computes_same_as(self, other: "ConventionKernel") -> bool:
        """Say whether another statement of this kernel, in the same basis, asks for the same outputs."""
        ours, theirs = self.translation, other.translation
        return (
            (self.params, self.frame.angles, ours.constants) == (other.params, other.frame.angles, theirs.constants)
            and ours.factors.keys() == theirs.factors.keys()
            and all(np.all(factor == theirs.factors[name]) for name, factor in ours.factors.items())
        )

    @property
    def parity(self) -> int | None:
        """The parity of the fermion fields among the outputs, if they live on one only."""
        parity: int | None = self.entry.value(self.params, Role.PARITY)
        return parity

    @property
    def five_dimensional(self) -> bool:
        """Whether s counts towards the parity."""
        return bool(self.entry.value(self.params, Role.PARITY_COUNTS_S, self.entry.parity_counts_s))

    @property
    def input_parities(self) -> list[int | None]:
        """For each of the convention's inputs, the only parity that the kernel reads, if there is one."""
        kinds = self.input_kinds
        parities = [self.parity if kind.is_fermion else None for kind in kinds]
        taken = zip(self.chosen(range(len(kinds))), self.entry.inputs_for(self.params), strict=True)
        sources = [number for number, name in taken if kinds[number].is_fermion and name != self.entry.addend]
        if self.parity is not None and sources and self.entry.reads_other_parity(self.params):
            parities[sources[-1]] = 1 - self.parity
        return parities


def _divided(field: HostArray, factor: float | None) -> HostArray:
    return field if factor is None else field / factor


def why_not_finite(outputs: Outputs) -> str:
    """Say which of refqcd's own outputs cannot serve as a reference. The text is empty if all can."""
    names = ", ".join(name for name, out in outputs.items() if not np.isfinite(out).all())
    return names and f"with these inputs and parameters, refqcd's own {names} overflows or has no value"


def resolve_kernel(convention: Convention, kernel: str | Entry, params: Params, shapes: Shapes) -> ConventionKernel:
    """Find what computes a kernel as a convention states it, on inputs whose native shapes are `shapes`."""
    name, is_own = find_kernel(convention.name, kernel, CATALOGUE) if isinstance(kernel, str) else (kernel.name, False)
    formulas, (count, params) = convention.formulas, split_count(params)
    is_own = is_own and not means_catalogue(convention.name, name, params)
    if is_own:
        _check_suits_own_kernel(convention, name)
        group, params = split_group(params)
        of_one = shapes_of_one(map(default_kind, shapes), shapes, count)
        translation = translate(convention.name, name, params, of_one)
        entry = find_entry(translation.kernel)
        sign = entry.named({Role.HOP_SIGN: formulas.hop_sign})
        native = entry.read({**translation.params, **sign, **own_group_parameters(entry, group)}, shapes)
        angles = MovedAngles.of(formulas.boundary, entry.value(native, Role.BOUNDARY, PERIODIC))
        angles = replace(angles, first_slices=translation.first_slices)
    else:
        entry = CATALOGUE[name] if isinstance(kernel, str) else kernel
        group, params = split_group(params, entry.parameters)
        native, angles = _native_parameters(entry, formulas, params, shapes)
        translation, count = Translation(name, native), count or count_in(entry.inputs_for(native).values(), shapes)
    has_hops = entry.has_wilson_hops and any(kind.is_on_links for kind in entry.inputs.values())
    if not has_hops or entry.name_of(Role.HOP_SIGN):
        formulas = replace(formulas, hop_sign=Formulas.hop_sign)
    frame = Frame.of(formulas, angles)
    # Copies and BLAS treat spin as any other index, and the largest element is not the same in another basis.
    if ANY_FIELD in entry.inputs.values():
        frame = replace(frame, spin=None)
    resolved = ConventionKernel(entry, native, translation, frame, tuple(map(tuple, shapes)), count)
    resolved = replace(resolved, entry=(entry := for_inputs(entry, native, resolved.chosen(shapes), group)))
    if is_own and entry.group != SU3 and convention.name not in KNOWN_IN_ANY_GROUP:
        raise ParameterError(
            f"{name} is {convention.name}'s own kernel, which is known for SU(3) only, and not for {entry.group}; name "
            f"the catalogue's, {CATALOGUE_PREFIX}{entry.name}"
        )
    entry.check_inputs(resolved.chosen(shapes), native, count)
    extents = shapes[0][-6:-2][::-1] if shapes else ()
    if not is_own:  # A code's own kernels come with their factors.
        constants = action_constants(entry, formulas, native, extents)
        translation = replace(translation, factors=quantity_factors(entry, formulas), constants=constants)
    else:
        chosen = quantity_factors(entry, Formulas(**{part: getattr(formulas, part) for part in _FACTOR_PARTS}))
        products = {name: factor * translation.factors.get(name, 1) for name, factor in chosen.items()}
        translation = replace(translation, factors={**translation.factors, **products})
    factors = {**translation.factors, **link_phases(entry, formulas, angles, extents)}
    return replace(resolved, translation=replace(translation, factors=factors))


def _check_suits_own_kernel(convention: Convention, kernel: str) -> None:
    usual = get_convention(convention.name).formulas, convention_in_format(convention.name, 1).formulas
    for part in Formulas.names():
        if part not in _FIELD_PARTS and getattr(convention.formulas, part) not in [getattr(u, part) for u in usual]:
            raise ParameterError(
                f"{kernel} is {convention.name}'s own kernel, whose {part} cannot be changed; name a kernel of the "
                f"catalogue, as in {CATALOGUE_PREFIX}wilson"
            )
