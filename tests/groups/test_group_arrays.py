"""Real adjoint links, links that have a spinor's shape, and the representation in which every link is 1."""

import shutil

import numpy as np
import pytest

from refqcd.algebra import represent
from refqcd.conventions import convert, from_convention, get_convention, to_convention
from refqcd.dirac import TwistedMass, Wilson
from refqcd.dynamics import GaugeAction, LogDeterminant, MatrixElement
from refqcd.gauge import random_links
from refqcd.lattice import random_spinor
from refqcd.validation import check_folder, check_force, check_kernel, compare_arrays, evaluate, export
from refqcd_backends import FieldError, ParameterError

EXTENTS = (4, 2, 2, 4)
ADJOINT = {"colours": 2, "representation": "adjoint"}
SINGLET = {"colours": 2, "representation": "antisymmetric"}


def links_of(colours):
    return random_links(EXTENTS, seed=1, colours=colours)


def evaluated(kernel, folder, **options):
    export(kernel, folder, **options)
    evaluate(folder, folder / "right")
    for path in (folder / "right").glob("*.bin"):
        shutil.copy(path, folder)
    return folder


def check_adjoint_links(function, placement):
    convention = get_convention("refqcd", boundary=placement, link_boundary="same")
    params = {"boundary": (1, 1, 1, -1), "xi_0": 1, "nu": 1}
    options = {"variants": "wilson_links", "extents": EXTENTS, "precisions": "double", **ADJOINT}
    return check_kernel(function, "wilson_links", convention=convention, params=params, **options)


def with_time_phases(phases):
    def function(links):
        real = represent(links, "adjoint")
        return np.stack([*real[:3], real[3] * np.reshape(phases, (-1, 1, 1, 1, 1, 1))])

    return function


def test_a_spread_sign_makes_adjoint_links_complex_and_a_moved_one_does_not():
    root = np.exp(1j * np.pi / EXTENTS[3])
    assert check_adjoint_links(with_time_phases(root), "spread")
    assert not check_adjoint_links(with_time_phases(root.real + 0j), "spread")
    assert check_adjoint_links(with_time_phases([-1, 1, 1, 1]), "first")


def test_adjoint_links_that_are_built_for_a_spread_boundary_stay_orthogonal(tmp_path):
    override = {"boundary": "spread", "link_boundary": "same", "files": "npy"}
    export("prepared_wilson_hop", tmp_path, gauge=links_of(2), representation="adjoint", override=override)
    stored = np.load(next(tmp_path.rglob("phased.npy")))
    assert np.allclose(stored @ stored.mT, np.eye(3))


@pytest.mark.parametrize("phase", [1.0, 1j])
def test_adjoint_links_are_converted_and_compared_in_their_type(phase):
    links = phase * represent(links_of(2), "adjoint")
    theirs = to_convention(links, "hirep", kind="prepared_links", **ADJOINT)
    assert theirs.dtype == links.dtype
    assert np.array_equal(from_convention(theirs, "hirep", "prepared_links", EXTENTS, **ADJOINT), links)
    assert np.array_equal(convert(theirs, "hirep", "refqcd", "prepared_links", EXTENTS, **ADJOINT), links)
    described = {"kind": "prepared_links", "convention": "hirep", "extents": EXTENTS, **ADJOINT}
    assert compare_arrays(theirs, theirs, **described)
    assert not compare_arrays(theirs.mT, theirs, **described)


@pytest.mark.parametrize("colours", [2, 4])
def test_links_of_another_group_are_not_taken_for_spinors_in_silence(colours):
    links = links_of(colours)
    with pytest.raises(ParameterError, match=rf"links of SU\({colours}\)"):
        to_convention(links, "hirep")
    wrong = links.copy()
    wrong[1, 0, 0, 0, 0] *= 1.01
    assert "spin" not in str(compare_arrays(wrong, links, kind="links"))
    assert ("spin" in str(compare_arrays(wrong, links))) == (colours == 4)
    assert ("if they hold links" in " ".join(compare_arrays(wrong, links).warnings)) == (colours == 4)


def test_a_configuration_does_not_replace_a_spinor_of_four_slices_and_colours(tmp_path):
    links = links_of(4)
    folder = evaluated(["fifth_dimension", "link_trace"], tmp_path, gauge=links, ls=4, extents=EXTENTS)
    assert check_folder(folder, gauge=links)


def test_singlets_exert_no_force_and_their_checks_warn(tmp_path):
    psi, chi = (random_spinor(EXTENTS, seed=seed, colours=1) for seed in (2, 3))
    action = MatrixElement(lambda links: Wilson(represent(links, "antisymmetric"), 0.1), psi, chi)
    assert not action.force(links_of(2)).any()
    report = check_folder(evaluated("wilson_force", tmp_path, convention="hirep", extents=EXTENTS, **SINGLET))
    assert report
    assert "every link is 1" in str(report)


def test_a_force_that_is_divided_by_three_colours_is_named():
    action = GaugeAction.wilson(2.0)
    report = check_force(action.action, lambda links: action.force(links) * 2 / 3, colours=2, extents=EXTENTS)
    assert "which is Nc/3" in str(report)


def test_adjoint_links_may_be_returned_in_a_complex_type_if_they_are_real():
    assert check_adjoint_links(with_time_phases(np.exp([1j * np.pi, 0, 0, 0])), "first")
    with pytest.raises(FieldError, match="has an imaginary part"):
        check_adjoint_links(with_time_phases([-1 + 1e-10j, 1, 1, 1]), "first")


def test_the_site_terms_determinant_counts_the_colours_of_the_representation():
    action = LogDeterminant(lambda links: TwistedMass(represent(links, "adjoint"), 0.1, 0.3))
    assert action.action(links_of(2)) == pytest.approx(np.prod(EXTENTS) * 4 * 3 * np.log(abs(4.1 + 0.3j)))


def test_a_sign_on_the_second_time_slice_is_named():
    def wilson(links, psi, *, mass):
        return Wilson(with_time_phases([1, -1, 1, 1])(links), mass)(psi)

    options = {"variants": "wilson", "extents": EXTENTS, "precisions": "double", "params": {"boundary": (1, 1, 1, -1)}}
    report = check_kernel(wilson, "wilson", convention=get_convention("refqcd", boundary="first"), **options, **ADJOINT)
    assert "on the links that leave the slice t = 1, not t = 0" in str(report)
