"""The catalogue's identities hold in the groups that its entries declare, and other groups run on every backend."""

import numpy as np
import pytest

from refqcd import gauge, to_numpy, use_backend
from refqcd.algebra import represent
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call
from refqcd.catalogue.groups import for_group
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.variants import variants_to_validate
from refqcd.dirac import Wilson
from refqcd.lattice import ANTIPERIODIC_TIME, random_spinor
from refqcd.lattice.groups import Group
from refqcd.validation import compare
from refqcd.validation.comparison.tolerances import BACKEND_TOLERANCES
from sweeps import sample

GROUPS = (Group(2, "adjoint"), Group(4))
DECLARED = [(name, group) for name, entry in CATALOGUE.items() for group in GROUPS if group in entry.groups]
ALWAYS = [(name, GROUPS[0]) for name in ("clover_log_determinant", "prepared_clover", "covariant_shift")]
ALWAYS += [("wilson_flow", GROUPS[1])]


@pytest.mark.parametrize(("name", "group"), dict.fromkeys([*ALWAYS, *sample(DECLARED, 24, "groups")]), ids=str)
def test_identities_hold_in_other_groups(name, group):
    entry = for_group(CATALOGUE[name], group)
    # On the smaller lattice, the plane wave has eigenvalues of 0 under some of the Laplacian's family.
    is_kept = np.prod(entry.lattice.extents) < 400 or entry.family == "laplacian"
    lattice = entry.lattice if is_kept else Lattice((4, 2, 4, 4))
    variants = [entry.read(variant.params) for variant in variants_to_validate(CATALOGUE[name])]
    for identity in entry.identities:
        params = next(params for params in variants if identity.applies(Call(entry, (), params)))
        got, want, *scale = identity.sides(Call(entry, entry.seeded_inputs(params, lattice, 0), params))
        tolerance = BACKEND_TOLERANCES[entry.accuracy]["double"]
        assert compare(got, want, tolerance, scale=scale[0] if scale else None), identity.name


def test_smeared_adjoint_links_are_the_same_on_every_backend(backend):
    def hopped(links, psi):
        adjoint = represent(gauge.ape(gauge.stout(links, 0.1), 0.5), "adjoint")
        return to_numpy(Wilson(adjoint, 0.1, boundary=ANTIPERIODIC_TIME)(psi))

    fields = gauge.random_links((2, 2, 4, 2), seed=1, colours=2, roughness=0.5), random_spinor((2, 2, 4, 2), seed=2)
    got = hopped(*map(backend.asarray, fields))
    with use_backend("numpy"):
        assert np.abs(got - hopped(*fields)).max() < 1e-13
