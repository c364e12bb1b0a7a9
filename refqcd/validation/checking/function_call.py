"""A user's function with one set of inputs and parameters."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from refqcd_backends import Backend, in_precision

from ...catalogue import Entry
from ...catalogue.convention_kernel import ConventionKernel, resolve_kernel
from ...catalogue.entry import Params
from ...catalogue.groups import GROUP_KEYWORDS
from ...catalogue.right_hand_sides import RHS
from ...conventions.arrangement import HostArray
from ...conventions.layout import Layout
from ...conventions.named import SELECTABLE, Convention, get_convention
from ...conventions.translation import Outputs
from ...lattice.fields import complex_type
from ..comparison.reference import Reference, quickest_host_backend
from ..comparison.user_output import Statement, UserOutput
from .function_arrays import buffers_for, layout_in, outputs_from, stored_inputs
from .output_buffers import OUT, poisons
from .packing_errors import packing_error
from .verdict import bare_verdict, right_outputs


@dataclass(frozen=True, eq=False)
class FunctionCall:
    """The `fields` have native axes. The reference starts from the same rounded and packed numbers as the function."""

    function: Callable[..., Any]
    keywords: Sequence[str]
    name: str
    entry: Entry
    params: Params
    fields: Sequence[HostArray]
    convention: Convention
    library: Backend
    precision: str
    tolerance: float | None
    right_hand_sides: int
    defaulted: Collection[str] = ()
    """The parameters that neither the function nor its user knows of, and that have the convention's default."""

    def _resolved(self, params: Params) -> ConventionKernel:
        several = {RHS: self.right_hand_sides} if self.right_hand_sides else {}
        return resolve_kernel(self.convention, self.entry, {**params, **several}, [x.shape for x in self.fields])

    @functools.cached_property
    def _layout(self) -> Layout:
        return layout_in(self.precision, self.convention.layout)

    @functools.cached_property
    def _stored(self) -> tuple[list[HostArray], list[HostArray]]:
        """The function's arrays, and the native fields that they hold."""
        suited = map(self._layout.suited, self.fields, self.entry.inputs_for(self.params).values())
        precision = complex_type("double" if self.precision == "double" else "single")
        types = (in_precision(self.kernel.stored_type(kind), precision) for kind in self.kernel.input_kinds)
        rounded = [(x if own.kind == "c" else x.real).astype(own) for x, own in zip(suited, types, strict=True)]
        return stored_inputs(rounded, self._layout, self.kernel)

    def _reference_for(self, params: Params) -> Reference:
        return self._reference_of(self._resolved(params))

    def _reference_of(self, kernel: ConventionKernel) -> Reference:
        return Reference(kernel.call(self._stored[1], quickest_host_backend(self.entry)), kernel.translation)

    @functools.cached_property
    def kernel(self) -> ConventionKernel:
        return self._resolved(self.params)

    @functools.cached_property
    def reference(self) -> Reference:
        return self._reference_of(self.kernel)

    @property
    def takes_buffers(self) -> bool:
        """JAX's arrays cannot be written to."""
        return OUT in self.keywords and OUT not in self.params and self.library.name != "jax"

    def run(self, poison: Outputs) -> UserOutput:
        """Call the function on new copies of the inputs, and on buffers that hold the `poison`, if there is any."""
        layout, place = self._layout, self.library.place
        allowance = packing_error(self.reference, layout, layout, self.precision)
        buffers = {name: place(x) for name, x in buffers_for(poison, layout, self.kernel).items()}
        options = {name: self.params[name] for name in self.keywords if name in self.params}
        options |= {
            name: getattr(self.entry.group, name) for name in self.keywords if name in GROUP_KEYWORDS - options.keys()
        }
        if buffers:
            options[OUT] = buffers if len(buffers) > 1 else next(iter(buffers.values()))
        try:
            returned = self.function(*(place(array.copy()) for array in self._stored[0]), **options)
        except Exception as error:
            error.add_note(f"refqcd was checking {self.name} in {self.precision} precision")
            raise
        got = outputs_from(returned, buffers, right_outputs(self.reference), layout, self.kernel)
        settings = (self.reference, self._reference_for, self.precision, self.tolerance)
        convention = replace(self.convention, layout=layout)
        statement = Statement(convention, layout, self.kernel, lambda parts: self._under(parts).kernel, self._override)
        return UserOutput(
            self.name, self.entry.family, got, self.params, *settings, None, allowance, statement, self._again
        )

    def _again(self, fields: Sequence[HostArray], changes: Params) -> UserOutput | None:
        """Call the function on designed inputs. There is no result if it cannot take them, or refuses them."""
        if any(name not in self.keywords and value != self.params[name] for name, value in changes.items()):
            return None
        other = replace(self, params={**self.params, **changes})
        kernel, factors = other.kernel, other.kernel.translation.factors
        each = zip(self.entry.inputs_for(other.params), fields, kernel.input_kinds, strict=True)
        own = [kernel.frame.from_native(x, kind) * factors.get(name, 1) for name, x, kind in each]
        try:
            output = replace(other, fields=own)._run_once()
        except Exception:  # The verdict stands, whatever the function makes of a call that nobody asked for.
            return None
        return output if all(x.shape == output.reference.outputs[n].shape for n, x in output.got.items()) else None

    def _run_once(self) -> UserOutput:
        return self.run(poisons(right_outputs(self.reference), self.kernel)[1] if self.takes_buffers else {})

    def _under(self, parts: Mapping[str, Any]) -> "FunctionCall":
        params = {name: value for name, value in self.params.items() if name not in self.defaulted}
        return replace(self, convention=get_convention(self.convention, **parts), params=params)

    def _override(self, part: str, value: Any, _of_inputs: bool) -> str:
        """Call the function in a convention with one part changed, and say how to ask for that if it passes."""
        other = self._under({part: value})
        try:
            output = other._run_once()
        except Exception:  # The function may refuse arrays of another shape in any way.
            return ""
        return f"convention={_typed(other.convention)}" if bare_verdict(output) else ""


def _typed(convention: Convention) -> str:
    """Write the shortest call that gives a convention. A site table is left to the user."""
    own, calls = vars(convention.formulas) | vars(convention.layout), []
    for name in (name for name, named in SELECTABLE.items() if named.name == convention.name):
        usual = vars(SELECTABLE[name].formulas) | vars(SELECTABLE[name].layout)
        parts = [
            f"{part}={'...' if part == 'site_table' else repr(value)}"
            for part, value in own.items()
            if value != usual[part]
        ]
        calls.append(f"get_convention({', '.join([repr(name), *parts])})".replace("'", '"'))
    return min(calls, key=len, default=f'get_convention("{convention.name}", ...)')
