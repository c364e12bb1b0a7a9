"""A kernel as someone's convention states it, bound to the catalogue's kernel that computes it."""

import functools
import inspect
import typing
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Backend, ParameterError

from ..conventions.arrangement import HostArray, is_fermion
from ..conventions.formulas import Formulas, Frame
from ..conventions.named import Convention, get_convention
from ..conventions.quda.fermions import kappa_b, mass_of
from ..conventions.registry import CATALOGUE_PREFIX, find_kernel, translate
from ..conventions.translation import Outputs, Shapes, Translation
from ..lattice.boundary import PERIODIC
from ..parameters import Parameter, Real, read_parameters
from . import CATALOGUE, Entry, find_entry
from .entry import Call, Params
from .forms import ACTIONS

_KAPPA = Parameter(typing.get_args(Real)[1], inspect.Parameter.empty)
_HOP_MASS = 0.1
_FIELD_PARTS = ("basis", "hop_sign", "boundary")
"""The parts of the formulas that change fields only, and so suit a code's own kernels too."""


def _spins(entry: Entry) -> set[int | None]:
    return {kind.internal[0] for kind in entry.inputs.values()}


def _is_operator(entry: Entry, spins: int) -> bool:
    return spins in _spins(entry) and {"mass", "scale"} <= set(entry.parameters)


def _is_wilson_hop(entry: Entry) -> bool:
    return entry.hopping and 4 in _spins(entry) and "a" in entry.parameters and "mass" not in entry.parameters


def _takes_kappa_for_mass(entry: Entry, formulas: Formulas) -> bool:
    return formulas.normalisation == "kappa" and _is_operator(entry, 4) and "m5" not in entry.parameters


def stated_parameters(entry: Entry, formulas: Formulas) -> dict[str, Parameter]:
    """List the parameters that a kernel of the catalogue has under a convention's formulas."""
    parameters = dict(entry.parameters)
    if _takes_kappa_for_mass(entry, formulas):
        parameters = {"kappa": _KAPPA} | {name: value for name, value in parameters.items() if name != "mass"}
    if formulas.hop_factor == "kappa" and _is_wilson_hop(entry):
        parameters["kappa"] = _KAPPA
    if "phases" in parameters:
        parameters["phases"] = parameters["phases"]._replace(default=formulas.staggered_phases)
    return parameters


def restate(entry: Entry, params: Params, formulas: Formulas) -> dict[str, Any]:
    """Give a kernel's native parameters, or some of them, the names and signs that they have under `formulas`.

    The result describes the convention's version of the kernel: `a` and `scale` multiply its own normalisation.
    """
    stated = dict(params)
    if "m5" in stated:
        stated["m5"] *= formulas.m5_sign
    if "kappa" in stated_parameters(entry, formulas):
        stated = {"kappa": 1 / (2 * (4 + stated.pop("mass", _HOP_MASS))), **stated}
    return stated


def _native_parameters(entry: Entry, formulas: Formulas, stated: Params, shapes: Shapes) -> dict[str, Any]:
    params = read_parameters(stated_parameters(entry, formulas), stated, shapes)
    kappa = params.pop("kappa", None)

    def multiply(name: str, factor: Any) -> None:
        if np.ndim(factor) and np.ndim(params[name]) and len(factor) != len(params[name]):
            raise ParameterError(f"{name} has {len(params[name])} entries, and b has {len(factor)}")
        product = np.multiply(params[name], factor)
        params[name] = tuple(product.tolist()) if product.ndim else product.item()

    if "m5" in params:
        multiply("m5", formulas.m5_sign)
    if {"mass", "mu"} <= set(entry.parameters):
        multiply("mu", formulas.twist_sign)
    if _is_wilson_hop(entry):
        multiply("a", {"1": 1, "-1/2": -0.5, "kappa": kappa}[formulas.hop_factor])
    elif _takes_kappa_for_mass(entry, formulas):
        params["mass"] = mass_of(kappa)
        multiply("scale", 2 * kappa)
    elif formulas.normalisation == "kappa" and _is_operator(entry, 4):
        if params.get("block", "diagonal").startswith("diagonal"):
            multiply("scale", 2 * kappa_b(-params["m5"], params.get("b", 1.0)))
    elif formulas.staggered != "m+D/2" and _is_operator(entry, 1):
        multiply("scale", 2)
        multiply("hop_factor", -1 if formulas.staggered == "2m-D" else 1)
    return {name: params[name] for name in entry.parameters}


@dataclass(frozen=True)
class _RememberingCall(Call):
    """Its plain result serves both to read someone's files and to judge them."""

    @functools.cached_property
    def _outputs(self) -> Outputs:
        return super().run()

    def run(self, inputs: Sequence[Any] | None = None, **changes: Any) -> Outputs:
        return super().run(inputs, **changes) if inputs is not None or changes else dict(self._outputs)


@dataclass(frozen=True)
class Binding:
    """A catalogue kernel with all its native parameters, and the way from the convention's fields to its own."""

    entry: Entry
    params: Params
    translation: Translation
    frame: Frame

    def chosen(self, inputs: Sequence[Any]) -> list[Any]:
        """Pick the inputs that the kernel takes from those that the convention lists."""
        picks = self.translation.inputs
        return list(inputs) if picks is None else [inputs[number] for number in picks]

    def native_inputs(self, fields: Sequence[HostArray]) -> tuple[HostArray, ...]:
        """Turn the convention's inputs, which have native axes already, into the kernel's."""
        native = []
        for kind, field in zip(self.entry.inputs_for(self.params).values(), self.chosen(fields), strict=True):
            field = self.frame.to_native(np.asarray(field, np.complex128))
            if kind.name == "propagator" and self.frame.spin is not None:  # Its source has a spin too.
                field = np.tensordot(np.kron(self.frame.spin, np.eye(3)), field, 1)
            native.append(field)
        return tuple(native)

    def call(self, inputs: tuple[HostArray, ...], backend: Backend, precision: str = "double") -> Call:
        """Prepare the kernel's call on `native_inputs`."""
        return _RememberingCall(self.entry, inputs, self.params, backend, precision)

    def compute(self, fields: Sequence[HostArray], backend: Backend) -> Outputs:
        """Compute in double precision, from the convention's inputs to its outputs, all with native axes."""
        outputs = self.translation.outputs(self.call(self.native_inputs(fields), backend).run())
        return {name: self.frame.from_native(np.asarray(output)) for name, output in outputs.items()}

    @property
    def parity(self) -> int | None:
        """The parity of the fermion fields among the outputs, if they live on one only."""
        parity: int | None = self.params.get("parity")
        return parity

    @property
    def five_dimensional(self) -> bool:
        """Whether s counts towards the parity."""
        if self.entry.name in ACTIONS:
            operator = typing.get_type_hints(ACTIONS[self.entry.name].make).get("return")
            return getattr(operator, "five_dimensional_parity", False)
        return bool(self.params.get("five_dimensional"))

    def input_parities(self, shapes: Shapes) -> list[int | None]:
        """For each of the convention's inputs, return the only parity that the kernel reads, if there is one."""
        if self.parity is None:
            return [None] * len(shapes)
        parities = [self.parity if is_fermion(shape) else None for shape in shapes]
        kinds = zip(self.chosen(range(len(shapes))), self.entry.inputs_for(self.params).values(), strict=True)
        sources = [number for number, kind in kinds if is_fermion(shapes[number]) and not kind.only_if]
        hops = self.entry.hopping or (self.params.get("form") == "off_diagonal" and not self.params.get("normal"))
        if sources and (hops or sum(self.params.get("offset", ())) % 2):
            parities[sources[-1]] = 1 - self.parity
        return parities


def bind(convention: Convention, kernel: str, params: Params, shapes: Shapes) -> Binding:
    """Find what computes a kernel as a convention states it, on inputs whose native shapes are `shapes`."""
    name, is_own = find_kernel(convention.name, kernel, CATALOGUE)
    formulas = convention.formulas
    if is_own:
        _check_suits_own_kernel(convention, name)
        translation = translate(convention.name, name, params, shapes)
        entry = find_entry(translation.kernel)
        native = entry.read(translation.params, shapes)
    else:
        entry = CATALOGUE[name]
        native = _native_parameters(entry, formulas, params, shapes)
        translation = Translation(name, native)
    if "links" not in entry.inputs:
        formulas = replace(formulas, hop_sign=Formulas.hop_sign)
    # Copies and BLAS treat spin as any other index, and the largest element is not the same in another basis.
    is_blind_to_spin = entry.accuracy == "exact" or None in _spins(entry)
    frame = Frame.of(formulas, native.get("boundary", PERIODIC))
    binding = Binding(entry, native, translation, replace(frame, spin=None) if is_blind_to_spin else frame)
    entry.check_inputs(binding.chosen(shapes), native)
    return binding


def _check_suits_own_kernel(convention: Convention, kernel: str) -> None:
    usual = get_convention(convention.name).formulas
    for part in Formulas.names():
        if part not in _FIELD_PARTS and getattr(convention.formulas, part) != getattr(usual, part):
            raise ParameterError(
                f"{kernel} is {convention.name}'s own kernel, whose {part} cannot be changed; name a kernel of the "
                f"catalogue, as in {CATALOGUE_PREFIX}wilson"
            )
