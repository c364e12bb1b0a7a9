"""A kernel's prepared inputs, built from a configuration's links."""

from collections.abc import Collection
from dataclasses import replace

from refqcd_backends import Backend, lattice_extents, per_slab

from ..conventions.arrangement import HostArray
from ..conventions.boundaries import EDGE, SPREAD, by_direction
from ..conventions.encodings.packing import Packing
from ..conventions.formulas import Formulas
from ..conventions.named import Convention
from ..conventions.translation import Outputs
from ..lattice.boundary import PERIODIC
from ..lattice.kinds import LINKS, PHASED_LINKS
from . import Entry
from .convention_kernel import resolve_kernel, stated_values
from .groups import sibling
from .inputs import Lattice
from .layout_parameters import fixed_by_layout
from .roles import Role


def built_inputs(
    entry: Entry, links: HostArray, convention: Convention, backend: Backend, given: Collection[str] = ()
) -> dict[str, HostArray]:
    """Build those that are not `given`, in the convention's basis. Like seeded ones, they await `Layout.suited`."""
    # With the mass normalisation, a clover term suits the plain kappa of the operators that take it.
    formulas = replace(convention.formulas, normalisation=Formulas.normalisation)
    if entry.group.is_real:  # Its prepared links are stored as reals, which cannot hold a phase that is spread.
        formulas = replace(formulas, link_boundary=EDGE) if SPREAD in by_direction(formulas.boundary) else formulas
    convention, lattice = replace(convention, formulas=formulas), Lattice(tuple(lattice_extents(links)))
    computed: dict[tuple[str, ...], Outputs] = {}
    fields = {}
    for name, (kernels, output) in entry.built_by.items():
        if name in given:
            continue
        is_compressed = entry.inputs[name] == PHASED_LINKS and convention.layout.packing_of(PHASED_LINKS) is not None
        if is_compressed and (packing := convention.layout.packing_of(LINKS)):
            _check_packing(packing, links)  # `suited` would project an open boundary's zero links without a word.
        if kernels not in computed:
            outputs = {"out": links}
            for builder in (sibling(entry, kernel) for kernel in kernels):
                params = {key: own[0] for key, own in stated_values(builder, formulas, lattice).items()}
                if is_compressed:  # The packing puts in the only factors that it can hold.
                    params |= builder.named({Role.BOUNDARY: PERIODIC})
                else:
                    params |= fixed_by_layout(builder, convention.layout)
                source = outputs["out"]
                outputs = resolve_kernel(convention, builder, params, [source.shape]).compute([source], backend)
            computed[kernels] = outputs
        fields[name] = computed[kernels][output]
    return fields


def _check_packing(packing: Packing, links: HostArray) -> None:
    extents = lattice_extents(links)
    per_slab(lambda region, part: packing.within(region, extents).check(part), links)
