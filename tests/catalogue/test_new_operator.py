"""One entry gives a new operator export, check, conventions, variants, stages and diagnosis."""

import cmath

import numpy as np
import pytest

import other_code as code
from refqcd import Array
from refqcd.catalogue import CATALOGUE, identities
from refqcd.catalogue.actions import ACTIONS, action
from refqcd.catalogue.entry import NEIGHBOURS, ONE_STAGE
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.roles import Role
from refqcd.conventions import CONVENTIONS, get_convention
from refqcd.conventions.normalisation import Normalisation
from refqcd.dirac import Wilson
from refqcd.lattice import namespace
from refqcd.lattice.kinds import SPINOR
from refqcd.parameters import Real
from refqcd.validation import check_folder, check_kernel, evaluate, export, validate

EXTENTS = (4, 2, 2, 6)
QUICK = {"extents": EXTENTS, "precisions": "double"}


def dense_wilson(links: Array, *, mass: Real, mu: Real) -> Wilson:
    """M = 4 + mass − D/2 at the imaginary chemical potential mu: each time link carries exp(i·mu)."""
    phases = (1, 1, 1, cmath.exp(1j * mu))
    return Wilson(namespace(links).stack([phase * links[nu, ...] for nu, phase in enumerate(phases)]), mass)


@pytest.fixture(autouse=True)
def listed():
    action(
        "dense",
        SPINOR,
        settings={"mass": Role.MASS(0.1, -0.35), "mu": Role.COUPLING(0.3, -0.45)},
        normalisation=Normalisation.WILSON_OPERATOR,
        stages=ONE_STAGE,
        reach=NEIGHBOURS,
        identities=identities.OPERATOR_IDENTITIES,
        lattice=Lattice((4, 2, 4, 4)),
    )(dense_wilson)
    yield
    del CATALOGUE["dense_wilson"], CATALOGUE["dense_wilson_solve"], ACTIONS["dense_wilson"]


def users_operator(links, psi, *, mass, mu, dagger):
    links[3] *= np.exp(1j * mu)
    return (4 + mass) * psi - code.dslash(links, psi, dagger) / 2


def test_it_is_validated_with_its_solve():
    report = validate(only=["dense_wilson*"], backends=["numpy", "strict"])
    assert report, str(report)
    assert report.without_gold == ["dense_wilson", "dense_wilson_solve"]


def test_a_function_is_checked_on_its_variants():
    report = check_kernel(users_operator, "dense_wilson", **QUICK)
    assert report, str(report)
    assert {"dense_wilson", "dense_wilson[mu=-0.45]", "dense_wilson[dagger=True]"} <= {
        r.case for r in report.results if r
    }


@pytest.mark.parametrize("name", CONVENTIONS)
def test_no_convention_takes_its_mu_for_a_twist(name):
    convention = get_convention(twist_sign=CONVENTIONS[name].formulas.twist_sign)
    assert check_kernel(users_operator, "dense_wilson", convention=convention, variants="dense_wilson", **QUICK)


@pytest.mark.parametrize("name", CONVENTIONS)
def test_it_passes_through_files_with_its_stages_in_every_convention(tmp_path, name):
    params = {"form": "schur", "parity": 0, "mu": 0.3}
    names = export("dense_wilson", tmp_path, convention=name, params=params, extents=EXTENTS)
    assert [own.split("-")[2] for own in names[1:]] == ["off_diagonal", "diagonal_inverse", "off_diagonal", "diagonal"]
    evaluate(tmp_path, tmp_path)
    assert all(check_folder(tmp_path).results)
    # With the other sign of the twist, the same files are still right.
    assert all(check_folder(tmp_path, override={"twist_sign": -CONVENTIONS[name].formulas.twist_sign}).results)


def test_a_fault_in_it_is_named():
    def other_sign(links, psi, *, mass, mu, dagger):
        return users_operator(links, psi, mass=mass, mu=-mu, dagger=dagger)

    (result,) = check_kernel(other_sign, "dense_wilson", variants="dense_wilson", **QUICK).results
    assert "mu is -0.3, not 0.3" in result.causes[0].text
