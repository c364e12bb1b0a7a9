"""Boundaries by direction, and the gauge side, against formulas that are written out here."""

from dataclasses import replace

import numpy as np
import pytest

from refqcd import ParameterError, gauge, get_backend
from refqcd.algebra.gamma import GAMMA
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.convention_kernel import resolve_kernel
from refqcd.conventions import Formulas, get_convention
from refqcd.conventions.departures import departures
from refqcd.conventions.normalisation import Quantity
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor
from refqcd.validation import check_kernel, export
from refqcd.validation.folders.cases import read_cases

EXTENTS = (4, 3, 5, 6)
LINKS, PSI = random_links(EXTENTS, seed=0), random_spinor(EXTENTS, seed=1)
CHIRAL = GAMMA * np.array([-1, 1, -1, -1])[:, None, None]
ANGLES = np.array([0.3, -2.0, 1.1, np.pi])
PHASES = (*np.exp(1j * ANGLES[:3]), -1)
AS_ARRAYS = {"extents": (4, 2, 2, 4), "precisions": "double"}


def with_formulas(name, **parts):
    """A code's formulas on arrays with native axes."""
    return replace(get_convention(), formulas=get_convention(name, **parts).formulas)


def compute(convention, kernel, params, *fields):
    kernel = f"refqcd.{kernel}" if isinstance(kernel, str) else kernel
    resolved = resolve_kernel(get_convention(convention), kernel, params, [field.shape for field in fields])
    return resolved.compute(fields, get_backend("numpy"))


def assert_same(got, want):
    assert np.abs(got - want).max() < 1e-13 * np.abs(want).max()


def hop(links, psi):
    result = 0
    for mu in range(4):
        ahead = np.einsum("...ab,...sb->...sa", links[mu], np.roll(psi, -1, 3 - mu))
        behind = np.roll(np.einsum("...ba,...sb->...sa", links[mu].conj(), psi), 1, 3 - mu)
        result = result + (np.eye(4) - CHIRAL[mu]) @ ahead + (np.eye(4) + CHIRAL[mu]) @ behind
    return -result / 2


def phased(links, angles, places):
    links = links.copy()
    for mu, (angle, place) in enumerate(zip(angles, places, strict=True)):
        slices = np.moveaxis(links[mu], 3 - mu, 0)
        if place == "spread":
            slices *= np.exp(1j * angle / len(slices))
        else:
            slices[{"edge": -1, "first": 0}[place]] *= np.exp(1j * angle)
    return links


@pytest.mark.parametrize(
    ("convention", "places"),
    [
        ("openqcd", "spread spread spread edge"),
        ("hirep", "first first first first"),
        (get_convention("hirep", boundary=["first", "edge", "spread", "first"]), "first edge spread first"),
    ],
)
def test_each_direction_has_its_phase_in_its_own_place(convention, places):
    got = compute(convention, "wilson_hop", {"boundary": PHASES}, LINKS, PSI)["out"]
    assert_same(got, hop(phased(LINKS, ANGLES, places.split()), PSI))


def test_angles_beyond_pi_are_not_their_phases():
    def openqcd_hop(links, psi, *, theta, boundary):
        links = phased(links, np.angle(np.array(boundary) + 0j), ["spread"] * 3 + ["edge"])
        return hop(phased(links, [*theta[:3], 0], ["spread"] * 4), psi)

    def reduces_its_angles(links, psi, *, theta, boundary):
        return openqcd_hop(links, psi, theta=np.angle(np.exp(1j * np.array(theta))), boundary=boundary)

    options = {"convention": with_formulas("openqcd", angles="radians"), "params": {"boundary": PHASES}, **AS_ARRAYS}
    assert check_kernel(openqcd_hop, "wilson_hop", **options)
    assert not check_kernel(
        reduces_its_angles, "wilson_hop", variants={"theta": (3.9, 0, 0, 0), "links": "rough"}, **options
    )


def test_the_stages_of_an_export_have_the_angles_too(tmp_path):
    options = {"convention": "tmlqcd", "override": {"angles": "pi"}, "extents": (2, 2, 2, 2)}
    export("wilson", tmp_path, params={"theta": (0, 0, 1.5, -1), "form": "schur", "parity": 1}, **options)
    cases = read_cases(tmp_path)
    assert "refqcd.wilson_hop" in {case.kernel for case in cases}
    assert all(case.params["theta"] == [0, 0, 1.5, -1] for case in cases)


@pytest.mark.parametrize(("name", "sign"), [("milc", 1), ("openqcd", -1), ("tmlqcd", -1), ("hirep", -1)])
def test_every_charge_has_the_sign_of_the_convention(name, sign):
    links = LINKS[:, :2, :2]
    for kernel, params, outputs in [
        ("topological_charge", {"traceless": True}, ("out", "density")),
        ("gauge_observables", {"traceless_energy": True, "traceless_charge": True}, ("charge", "charge_density")),
        ("flow_history", {"epsilon": 0.01, "traceless": True}, ("charge",)),
    ]:
        ours, theirs = (compute(convention, kernel, params, links) for convention in ("refqcd", name))
        for output in outputs:
            assert_same(theirs[output], sign * ours[output])


@pytest.mark.parametrize("kernel", ["plaquette", "rectangle", "polyakov_loop"])
def test_milcs_traces_are_3_on_unit_links(kernel):
    assert compute("milc", kernel, {}, gauge.unit_links((2, 2, 2, 2)))["out"] == pytest.approx(3, abs=1e-14)


def test_the_actions_and_forces_of_milc_tmlqcd_and_hirep():
    volume, p, r = np.prod(EXTENTS), gauge.plaquette(LINKS), gauge.rectangle(LINKS)
    force, params = gauge.gauge_force(LINKS, 6.0, c1=-1 / 12), {"beta": 6.0, "c1": -1 / 12}
    milc = compute("milc", "gauge_action", {**params, "beta": 10.0}, LINKS)
    assert_same(milc["action"], 10 * volume * (6 * (1 - p) - 12 * (1 - r) / 20))
    assert_same(milc["force"], -2 * force)
    loops = 6 * volume * (6 * 5 / 3 * p - r)
    for name, action, factor in (("tmlqcd", loops, 4), ("hirep", -loops, -2)):
        theirs = compute(name, "gauge_action", params, LINKS)
        assert theirs["action"] == pytest.approx(action, abs=1e-14 * 60 * volume)
        assert_same(theirs["force"], factor * force)


def test_a_function_is_judged_in_its_own_normalisation():
    options = {"convention": with_formulas("milc"), "variants": {"planes": "all"}, **AS_ARRAYS}
    assert check_kernel(lambda links: 3 * gauge.plaquette(links), "plaquette", **options)
    assert not check_kernel(lambda links: gauge.plaquette(links), "plaquette", **options)


def test_factors_go_by_the_declared_quantity_and_not_by_the_name():
    undeclared = replace(CATALOGUE["plaquette"], quantities={})
    assert_same(compute("milc", undeclared, {}, LINKS)["out"], gauge.plaquette(LINKS))
    declared = replace(CATALOGUE["link_trace"], quantities={"out": Quantity.CHARGE})
    assert_same(compute("openqcd", declared, {}, LINKS)["out"], -gauge.link_trace(LINKS))
    with pytest.raises(TypeError, match="has no input or output force"):
        replace(declared, quantities={"force": Quantity.FORCE})


def test_a_users_own_reference_gets_the_factors_of_its_quantities():
    def kick(links, momenta):
        return momenta - 0.2 * gauge.gauge_force(links, 6.0)

    convention = with_formulas("refqcd", momentum_factor=-0.5)
    declared = {"inputs": ["links", "algebra"], "outputs": "algebra", "convention": convention, **AS_ARRAYS}
    declared |= {"quantities": {"momenta": "momentum", "out": "momentum"}, "variants": {"links": "rough"}}
    assert check_kernel(lambda links, momenta: momenta + 0.1 * gauge.gauge_force(links, 6.0), kick, **declared)
    assert not check_kernel(kick, kick, **declared)


def test_a_reference_that_is_like_a_kernel_has_its_quantities():
    def plaquette(links):
        return gauge.plaquette(links)

    options = {"like": "plaquette", "convention": with_formulas("milc"), **AS_ARRAYS}
    assert check_kernel(lambda links: 3 * plaquette(links), plaquette, **options)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"boundary": "spread,edge"}, "or four of these"),
        ({"boundary": "last"}, "one of edge, spread, first"),
        ({"force_factor": 0}, "other than 0"),
        ({"plaquette_factor": 2}, "one of 1, 3"),
    ],
)
def test_bad_parts_are_refused(parts, message):
    with pytest.raises(ParameterError, match=message):
        get_convention(**parts)


def test_beta_cannot_be_the_weight_of_an_absent_plaquette():
    with pytest.raises(ParameterError, match="the plaquette has no weight"):
        compute("milc", "gauge_action", {"beta": 6, "c1": 0.125}, LINKS)


@pytest.mark.parametrize("name", ["quda", "grid", "chroma", "milc", "openqcd", "tmlqcd", "hirep"])
def test_an_export_has_words_for_each_departure(name):
    stated_otherwise = ("basis", "staggered_phases", "hisq_projection")
    formulas = get_convention(name).formulas
    for part in Formulas.names():
        native = formulas.overridden({part: getattr(Formulas, part)})
        assert native == formulas or part in stated_otherwise or set(departures(native)) != set(departures(formulas))
