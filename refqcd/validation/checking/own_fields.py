"""Links and momenta for the checks that need no reference, and the user's arrays that hold them."""

import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refqcd_backends import Array, Backend, FieldError, ParameterError, get_backend, to_numpy

from ...algebra.polar import project_su
from ...catalogue.inputs import Lattice, seeded_input
from ...conventions.allocation import Allocation
from ...conventions.arrangement import HostArray
from ...conventions.encodings.fixed_point import QUDA_HALF
from ...conventions.named import Convention, get_convention
from ...dynamics.membership import in_group
from ...lattice.fields import field_shape
from ...lattice.groups import SU3, Group
from ...lattice.kinds import ALGEBRA_FIELD, LINKS, ArrayKind
from ...parameters import find_name, whole_number
from ..comparison.precisions import PRECISIONS
from ..comparison.results import Result, Status
from ..exporting.chosen_group import stated_group
from ..folders.stored_fields import StoredArray
from ..folders.user_fields import read_user_links
from .function_arrays import layout_in, native_field
from .user_function import LIBRARIES


@dataclass(frozen=True, eq=False)
class OwnFields:
    """The links on which a user's functions are tried, and the way between native fields and theirs."""

    links: HostArray
    convention: Convention
    library: Backend
    precision: str
    seed: int

    @classmethod
    def of(
        cls,
        convention: str | Convention,
        library: str,
        precision: str,
        extents: Sequence[int] | None,
        gauge: str | os.PathLike[str] | Array,
        seed: int,
        colours: int | None,
    ) -> "OwnFields":
        """Check the options that `check_force` and `check_integrator` share."""
        convention, seed = get_convention(convention), whole_number("seed", seed)
        precision = find_name("precision", precision, PRECISIONS)
        if convention.layout.rank_count > 1:
            raise ParameterError("a function gets whole fields, so the convention must have one rank")
        if convention.layout.type == QUDA_HALF and precision != QUDA_HALF:
            raise ParameterError(f"`precision` sets the type of a function's arrays; give precision={QUDA_HALF!r}")
        if gauge is None:
            lattice = Lattice() if extents is None else Lattice(field_shape(extents, (), ())[::-1])
            links = seeded_input(LINKS, lattice._replace(group=SU3 if colours is None else Group(colours)), seed)
        elif extents is None:
            given = in_group(read_user_links(gauge, colours=colours).links)
            stated_group(colours, None, {}, (), given)
            links = np.where(given.any(axis=(-2, -1), keepdims=True), project_su(given), 0)
        else:
            raise ParameterError("`gauge` brings its own `extents`")
        return cls(links, convention, get_backend(find_name("library", library, LIBRARIES)), precision, seed)

    def with_parts(self, **parts: Any) -> "OwnFields":
        """Override parts of the convention."""
        return replace(self, convention=get_convention(self.convention, **parts))

    def given(self, field: HostArray, kind: ArrayKind) -> Array:
        """Return a new array that holds a native field, as the user's functions take it."""
        allocation = self._allocations[kind]
        rounded = field.astype(np.complex128 if self.precision == "double" else np.complex64)
        return self.library.place(np.array(allocation.as_given(allocation.write(rounded)[0]), order="C"))

    def taken(self, name: str, array: Array, kind: ArrayKind) -> HostArray:
        """Read what a user's function returned into native axes."""
        if array is None:
            raise FieldError(f"the function returned nothing; it must return the {name}, even if it works in place")
        return np.array(
            native_field(f"the function returned the {name}, which", to_numpy(array), self._allocations[kind])
        )

    def number(self, name: str, function: Callable[..., Any], *arrays: Array) -> float:
        """Call a user's function that returns one real number."""
        value = to_numpy(returned := function(*arrays))
        if value.size != 1 or value.dtype.kind not in "iufc":
            found = f"{value.shape} of {value.dtype}" if value.ndim else repr(returned)
            raise FieldError(f"the {name} must return one real number, not {found}")
        if abs((number := complex(value.item())).imag) > PRECISIONS[self.precision].ceiling * abs(number):
            raise FieldError(f"the {name} must return a real number, not {number}")
        return number.real

    def result(self, case: str, against: str, status: Status, **details: Any) -> Result:
        """Make the result of one check."""
        return Result(case, "dynamics", case, self.library.name, self.precision, against, status, **details)

    @functools.cached_property
    def _allocations(self) -> dict[ArrayKind, Allocation]:
        layout, like = layout_in(self.precision, self.convention.layout), (self.links.shape, self.links.dtype)
        return {
            kind: StoredArray(layout, kind.name, kind, *like, None, False).allocation for kind in (LINKS, ALGEBRA_FIELD)
        }
