"""The right outputs of a call, and the scales against which someone else's are judged."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from refqcd_backends import Backend, Region, get_backend, map_slabs

from ...catalogue import Entry
from ...catalogue.actions import operator_of_solve, system_of
from ...catalogue.entry import Call, Terms, magnitudes_of
from ...catalogue.right_hand_sides import stacked
from ...conventions.translation import Outputs, Translation
from ...lattice.kinds import NUMBERS, ArrayKind
from ...lattice.random_words import random_words
from .difference import Comparison, compare
from .field_sizes import field_norm, inner_product, largest_modulus
from .precisions import PRECISIONS
from .tolerances import field_tolerance

Values: TypeAlias = np.ndarray[Any, Any]
_MOST_COMPILED_COLOURS = 6
"""Compiled code unrolls the colours, and with more of them compiling takes longer than it saves."""
_DRAWS = 4
"""A number may by chance not respond to one disturbance of the inputs. A field's largest element always does."""
_ORDINARY_CONDITION = 3
"""An output of ordinary condition responds by less than three times the disturbance, and keeps its own scale."""


def quickest_host_backend(entry: Entry) -> Backend:
    """Choose the backend for many runs of one kernel. One without links is as quick without compiling."""
    is_small = entry.group.dimension <= _MOST_COMPILED_COLOURS
    return get_backend("numpy-fused" if entry.execution == "kernels" and entry.takes_links and is_small else "numpy")


@dataclass(frozen=True, eq=False)
class Reference:
    """A call in double precision. Outputs are named as `translation` names them, and are computed once.

    If the inputs are lazy, so are the fields among the outputs, and nothing here holds a whole field.
    """

    call: Call
    translation: Translation = field(default_factory=lambda: Translation(""))
    _responses: dict[str, Outputs] = field(default_factory=dict, init=False, repr=False)
    _own_scales: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    _systems: dict[str, "Reference"] = field(default_factory=dict, init=False, repr=False)

    @functools.cached_property
    def computed(self) -> Outputs:
        """The outputs of the catalogue's kernel."""
        return self.call.run()

    @functools.cached_property
    def outputs(self) -> Outputs:
        """The same under the translation's names. Outputs that only conditions judge may be mere placeholders."""
        conditions = self.call.entry.conditions
        placeholders = conditions and conditions.placeholders
        return self.translation.renamed(placeholders(self.call) if placeholders else self.computed)

    @functools.cached_property
    def _terms(self) -> list[Terms]:
        return [call.terms() for call in self.call.separately()]

    @functools.cached_property
    def magnitudes(self) -> Outputs:
        """For the outputs that are sums, the sums of their terms' absolute values."""
        return self._magnitudes_of(self._terms)

    def _magnitudes_of(self, terms: list[Terms]) -> Outputs:
        each = list(map(magnitudes_of, terms))
        return self.translation.magnitudes(stacked(each) if self.call.right_hand_sides else each[0])

    def kind(self, output: str) -> ArrayKind:
        return self.call.output_kind(self.translation.source_of(output))

    def sums(self, output: str) -> list[Values]:
        """Return the terms of each sum in an output."""
        each = (terms.get(self.translation.source_of(output), ()) for terms in self._terms)
        return [one for own in each for one in (own if isinstance(own, tuple) else own.reshape(-1, own.shape[-1]))]

    def own_scale(self, output: str) -> Any:
        """Return a number's size, or a field's largest element for each right-hand side, or its declared terms'."""
        if output not in self._own_scales:
            sizes, cancels = self._sizes(output, self.outputs[output]), self.call.entry.cancels
            if self.kind(output) == NUMBERS:
                sizes = np.maximum(sizes, np.abs(self.magnitudes.get(output, 0.0)))
            elif cancels:
                terms = {name: np.asarray(size) for name, size in cancels(self.call.params).items()}
                sizes = np.maximum(sizes, np.max(self.translation.magnitudes(terms).get(output, 0.0)))
            self._own_scales[output] = sizes
        return self._own_scales[output]

    def _sizes(self, output: str, values: Values) -> Any:
        kind = self.kind(output)
        return np.abs(values) if kind == NUMBERS else largest_modulus(values, of_each=kind.has_right_hand_sides)

    def scale(self, output: str, precision: str) -> Any:
        """Return the output's own scale, or that of the terms that cancel in it if they are much larger.

        A result that is exactly zero, whatever the inputs, is judged by the size of the fields that it is made from.
        """
        entry, scale = self.call.entry, self.own_scale(output)
        if entry.inverts:
            scale = scale * max(1.0, self.system(output)._condition_number / _ORDINARY_CONDITION)
        elif entry.accuracy != "exact" and entry.stages.per_step is not None and self.call.inputs:
            if precision not in self._responses:
                self._responses[precision] = self._response(PRECISIONS[precision].stage)
            response = self._responses[precision][output]
            scale = np.maximum(
                scale, response / _ORDINARY_CONDITION / field_tolerance(entry, self.call.params, precision)
            )
        if np.all(np.greater(scale, 0)):
            return np.asarray(scale)[()]
        kinds = self.call.input_kinds.values()
        fermions = [x for x, kind in zip(self.call.inputs, kinds, strict=True) if kind.is_fermion]
        fallback = max(map(largest_modulus, fermions or self.call.inputs), default=0.0) or 1.0
        return np.where(np.greater(scale, 0), scale, fallback)[()]

    def _response(self, size: float) -> Outputs:
        """Measure how far the outputs move when each input is disturbed at random, relative to its site's size.

        A sum moves by as much as all its terms do. Their moves may cancel, as in the charge, but not their roundings.
        """
        skipped, draws = 0, []
        for _ in range(_DRAWS if NUMBERS in map(self.kind, self.outputs) else 1):
            inputs = []
            for x in self.call.inputs:
                inputs.append(map_slabs(functools.partial(_disturbed, size, x.shape, skipped), x))
                skipped += x.size
            moved = Reference(replace(self.call, inputs=tuple(inputs)), self.translation)
            draws.append(
                {name: self._sizes(name, _finite(moved.outputs[name] - out)) for name, out in self.outputs.items()}
            )
        differences = [_differences(*terms) for terms in zip(moved._terms, self._terms, strict=True)]
        sums = {name: self._sizes(name, _finite(move)) for name, move in self._magnitudes_of(differences).items()}
        return {
            name: functools.reduce(np.maximum, (d[name] for d in (*draws, draws[0] | sums))) for name in self.outputs
        }

    def compare(self, got: Values, output: str, tolerance: float, precision: str, dtype: Any = None) -> Comparison:
        """Compare one output. Its condition takes further runs, and so is measured only if the difference is large."""
        want, own = self.outputs[output], self.own_scale(output)
        if tolerance == 0 and dtype is not None:  # A copy in a lower precision must equal the rounded reference.
            want = want.astype(dtype)
        comparison = compare(got, want, tolerance, scale=own, dtype=dtype)
        if comparison.error and (not comparison or not np.all(own)) and np.isfinite(comparison.error):
            comparison = compare(got, want, tolerance, scale=self.scale(output, precision), dtype=dtype)
        return replace(comparison, output=output)

    def system(self, output: str) -> "Reference":
        """For a solve, return the reference of the equation that one output solves. Each shift has its own."""
        source = self.translation.source_of(output)
        if source not in self._systems and (call := system_of(self.call, source)) is not self.call:
            self._systems[source] = Reference(call)
            vars(self._systems[source])["computed"] = {source: self.computed[source]}  # It need not be solved again.
        return self._systems.get(source, self)

    def residual(self, solution: Values) -> float:
        """For a solve of Mx = b, return ‖b − Mx‖/‖b‖, or its largest value for any right-hand side."""
        pairs = self.applied(solution), self.call.inputs[-1]
        each = zip(*pairs, strict=True) if self.call.right_hand_sides else [pairs]
        return max(field_norm(applied - source) / (field_norm(source) or 1.0) for applied, source in each)

    def systematic_residual(self, solution: Values) -> float:
        """Return the part of the residual that lies along x and b, as that of another mass or factor does."""
        source = self.call.inputs[-1]
        residual, along = self.applied(solution) - source, solution / (field_norm(solution) or 1.0)
        across = source - inner_product(along, source) * along
        parts = inner_product(along, residual), inner_product(across, residual) / (field_norm(across) or 1.0)
        return float(np.linalg.norm(parts)) / (field_norm(source) or 1.0)

    @functools.cached_property
    def cancellation(self) -> float:
        """For a solve, how much larger than b the terms of Mx are. Rounding x leaves a residual in proportion."""
        (solution,) = self.computed.values()
        scrambled = map_slabs(functools.partial(_scrambled, solution.shape), solution)
        return max(1.0, field_norm(self.applied(scrambled)) / (field_norm(self.call.inputs[-1]) or 1.0))

    @functools.cached_property
    def _condition_number(self) -> float:
        """Estimate ‖M‖‖M⁻¹‖ from below, by one step of inverse iteration."""
        (solution,) = self.computed.values()
        (again,) = self.call.run([*self.call.inputs[:-1], solution]).values()
        return (
            self.cancellation
            * field_norm(self.call.inputs[-1])
            * field_norm(again)
            / (field_norm(solution) ** 2 or 1.0)
        )

    def applied(self, solution: Values) -> Values:
        """For a solve of Mx = b, return Mx."""
        (result,) = operator_of_solve(self.call, solution).run().values()
        return result


def _differences(first: Terms, second: Terms) -> Terms:
    return {
        name: tuple(map(np.subtract, own, second[name])) if isinstance(own, tuple) else own - second[name]
        for name, own in first.items()
    }


def _finite(values: Values) -> Values:
    return np.where(np.isfinite(values), values, 0)


def _random_phases(shape: tuple[int, ...], region: Region, skipped: int = 0) -> Values:
    """A box has the phases that the whole field has there, so the slabs do not change a tolerance."""
    uniform = (random_words(0, shape, region, np.uint64, skipped=skipped) >> 11) * 2.0**-53
    return np.asarray(np.exp(2j * np.pi * uniform))


def _disturbed(size: float, shape: tuple[int, ...], skipped: int, region: Region, part: Values) -> Values:
    sizes = np.abs(part).max(axis=(-2, -1), keepdims=True)
    return np.asarray(part + size * sizes * _random_phases(shape, region, skipped) / 2)


def _scrambled(shape: tuple[int, ...], region: Region, part: Values) -> Values:
    return np.asarray(part * _random_phases(shape, region))
