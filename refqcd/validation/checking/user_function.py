"""Checking a Python function over the variants of a kernel."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from refqcd_backends import Array, ParameterError, get_backend

from ...catalogue.built_inputs import built_inputs
from ...catalogue.entry import Params
from ...catalogue.groups import for_group, group_of, own_group_parameters
from ...catalogue.inputs import Lattice
from ...catalogue.right_hand_sides import check_takes_several, read_count
from ...catalogue.user_entries import DECLARATIONS, entry_for
from ...conventions.encodings.fixed_point import QUDA_HALF
from ...conventions.named import Convention, get_convention
from ...lattice.fields import field_shape
from ...parameters import find_name, whole_number
from ..comparison.precisions import PRECISIONS
from ..comparison.tolerances import check_tolerance
from ..exporting.chosen_group import stated_group
from ..folders.user_configuration import UserConfiguration
from ..reports.report import Report
from .coverage import Coverage, as_text, unconfirmed
from .diagnosis_budget import DiagnosisBudget
from .function_check import FunctionCheck
from .function_variants import Selection, plan_variants

LIBRARIES = ("numpy", "cupy", "jax", "torch", "strict")


def plan_function_checks(
    kernel: str | Callable[..., Any] | None = None,
    *,
    reference: Callable[..., Any] | None = None,
    convention: str | Convention = "refqcd",
    half: bool | None = None,
    library: str = "numpy",
    precisions: str | Sequence[str] = ("double", "single"),
    variants: Selection = None,
    params: Params | None = None,
    extents: Sequence[int] | None = None,
    ls: int = Lattice().ls,
    gauge: str | os.PathLike[str] | Array = None,
    seed: int = 0,
    tolerance: float | None = None,
    rhs: int | None = None,
    colours: int | None = None,
    representation: str | None = None,
    **declarations: Any,
) -> list[FunctionCheck]:
    """List what `check_kernel` tries, without computing any reference."""
    if unknown := declarations.keys() - DECLARATIONS:
        raise TypeError(f"check_kernel has no option {', '.join(sorted(unknown))}")
    if (kernel is None and reference is None) or (kernel and reference):
        raise ParameterError("give either the name of a kernel or a reference of your own")
    entry, count = entry_for(kernel or reference or "", declarations), read_count(rhs)
    if count:
        check_takes_several(entry.name, entry.inputs, entry.outputs)
    convention = get_convention(convention) if half is None else get_convention(convention, half=half)
    if convention.layout.rank_count > 1:
        raise ParameterError("a function gets whole fields; check the parts of several ranks with `refqcd check`")
    check_tolerance(tolerance)
    backend = get_backend(find_name("library", library, LIBRARIES))
    named = precisions if isinstance(precisions, Iterable) and not isinstance(precisions, str) else [precisions]
    precisions = list(dict.fromkeys(find_name("precision", word, PRECISIONS) for word in named))
    seed = whole_number("seed", seed)
    if not isinstance(params, Mapping | None):
        raise ParameterError(f"`params` is a dictionary of values by name, not {params!r}")
    if convention.layout.type == QUDA_HALF and precisions != [QUDA_HALF]:
        raise ParameterError(f"`precisions` sets the type of a function's arrays; give precisions={QUDA_HALF!r}")
    configuration = None if gauge is None else UserConfiguration.of(gauge, entry, colours)
    if configuration and (extents is not None or not (entry.takes_links or entry.built_by)):
        raise ParameterError(
            "`gauge` needs a kernel that takes links or fields built of them, and it brings its own `extents`"
        )
    links = configuration.links if configuration else None
    stated, params = stated_group(colours, representation, params or {}, entry.parameters, links)
    entry = for_group(entry, group_of((), (), stated))
    lattice = Lattice(Lattice().extents if extents is None else tuple(extents), ls, entry.group)
    field_shape(lattice.extents, (ls,), ())
    plan = plan_variants(
        entry,
        convention.formulas,
        lattice,
        variants,
        own_group_parameters(entry, stated) | params,
        seeded_links=gauge is None,
        layout=convention.layout,
    )
    if not plan.variants or not precisions:
        reasons = "".join(dict.fromkeys(f"; {reason}" for _, reason in plan.refused if reason))
        raise ParameterError(
            f"no variant of {entry.name} is selected by variants={variants!r} and {precisions=}{reasons}"
        )
    if configuration:
        prepared = built_inputs(entry, configuration.links, convention, get_backend("numpy"))
        configuration = replace(configuration, prepared=prepared)
    settings = (convention, backend, seed, configuration, tolerance, count, DiagnosisBudget())
    return [FunctionCheck(plan, variant, precision, *settings) for variant in plan.variants for precision in precisions]


def check_kernel(function: Callable[..., Any], kernel: str | Callable[..., Any], **options: Any) -> Report:
    """Check a function on the variants of a kernel or of your own reference, and explain each difference.

    It is called twice for each, as `function(*fields, **parameters)`, with other fields each time and with those
    parameters that its signature names. It returns the output, or a dictionary of outputs, or fills its keyword
    `out`. A reference declares what `register_kernel` describes, there or here. The other options are:

    - `convention`: a name, or the result of `get_convention`. `half` says whether single-parity fields hold their
      own sites only.
    - `library`: that of the arrays, "numpy", "cupy", "jax" or "torch".
    - `precisions`: by default "double" and "single".
    - `variants`: the values to combine, as in `{"parity": [0, 1], "xpay": False}`; or a predicate on the parameters;
      or a name.
    - `params`: values that hold in all variants.
    - `extents` (x, y, z, t), `ls` and `seed` of the inputs; `gauge`, a file or an array to use as the links, or
      to build prepared fields from.
    - `rhs`: the number of right-hand sides, which fermion fields then have as one more axis.
    - `colours`, the N of SU(N), and the fermions' `representation`. A function that names them gets them as keywords.
    - `tolerance`: replaces the one that follows from the precision and the kernel.
    """
    checks = plan_function_checks(kernel, **options)
    outcomes = [outcome for check in checks for outcome in check.run(function)]
    plan, tried = checks[0].plan, [as_text(outcome.params) for outcome in outcomes if outcome.params is not None]
    return Report(
        (*(outcome.result for outcome in outcomes), *checks[0].shortfalls(outcomes), *checks[0].refusals()),
        unchecked=tuple(Coverage.of(plan.entry, plan.values).untried(tried)),
        kernels_without_gold=unconfirmed([plan.entry]),
    )
