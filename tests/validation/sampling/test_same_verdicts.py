"""On small lattices, a sampled check and a whole one agree, for every kernel and every layout."""

from contextlib import ExitStack

import numpy as np
import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.roles import Role
from refqcd.conventions.named import SELECTABLE
from refqcd.validation import evaluate, export
from refqcd.validation.checking import sampled_diagnosis
from refqcd.validation.checking import verdict as whole_verdicts
from refqcd.validation.comparison.reference import Reference
from refqcd.validation.comparison.user_output import UserOutput
from refqcd.validation.diagnosis.findings import Diagnosis
from refqcd.validation.folders.cases import output_arrays, read_cases
from refqcd.validation.folders.stored_fields import Files
from refqcd.validation.sampling import placement
from refqcd.validation.sampling.windowed_kernel import why_not_sampled
from refqcd.validation.sampling.windows import sites_of_box
from refqcd_backends import get_backend
from sampled_codes import listed_sites, reals_by_site, verdict, whole_inputs, whole_kernel, whole_outputs, write_samples
from sweeps import remember_runs, representatives

NUMPY = get_backend("numpy")
SAMPLED = representatives(one for one in CATALOGUE.values() if one.family == "blas" or not why_not_sampled(one))
CONVENTIONS = ["refqcd", "tmlqcd", "quda", "milc", "grid", "openqcd", "chroma"]
PHASES = [[0.6, 0.8], [0, -1], [-0.8, 0.6], [0.28, -0.96]]


@pytest.fixture(autouse=True)
def _without_diagnosis(monkeypatch):
    for module in (whole_verdicts, sampled_diagnosis):
        monkeypatch.setattr(module, "diagnose", lambda *_, **__: Diagnosis(()))


@pytest.fixture
def _few_runs(monkeypatch):
    """Take only the clusters that are always there, and let the second verdict reuse the runs of the first."""
    remember_runs(monkeypatch)
    monkeypatch.setattr(placement, "_MOST_CLUSTERS", 0)


def spoilt(outputs, name, site, size):
    """Change one number at a site, in the last slot."""
    field, (x, y, z, t) = outputs[name].copy(), site
    index = (t, z, y, x) if field.ndim == 4 else (*[-1] * (field.ndim - 6), t, z, y, x, 0, 0)
    field[index] += size * np.abs(field).max()
    return {**outputs, name: field}


@pytest.mark.usefixtures("_few_runs")
@pytest.mark.parametrize("number", range(len(SAMPLED)), ids=[entry.name for entry in SAMPLED])
def test_every_kernel(number, tmp_path):
    """One direction is long enough to be cut into windows. It changes from kernel to kernel, as the convention does."""
    entry = SAMPLED[number]
    if reason := why_not_sampled(entry):
        assert "changes no field" in reason
        return
    operator = CATALOGUE[entry.inverts] if entry.inverts else entry
    convention, has_ends = CONVENTIONS[number % len(CONVENTIONS)], bool(entry.name_of(Role.TIME_BOUNDARY))
    params = entry.named({Role.BOUNDARY: PHASES, Role.STEPS: 1, Role.SHIFTS: (400.0, 90.0)})
    steps = 2 if entry.name_of(Role.SHIFTS) else 1
    reach = steps * operator.reach.per_step + operator.reach.links_beyond + 2 * has_ends
    extents = [2, 2, 2, 2]
    extents[3 if has_ends else number % 4] = 2 * reach + 6
    export(
        entry.name, tmp_path, convention=convention, params=params, extents=extents, ls=2, sampled=True, stages=False
    )
    case, inputs = whole_inputs(tmp_path)
    kernel = whole_kernel(case, inputs)
    reference = Reference(kernel.call(inputs, NUMPY), kernel.translation)
    right = {n: kernel.frame.from_native(reference.outputs[n], kernel.output_kind(n)) for n in case.outputs}
    # A solve is judged at its centres. Its other sites may hardly enter there, as through two of Naik's links.
    wrong = spoilt(right, case.outputs[-1], case.sample_files().centres[-1], 1e-7)
    for outputs, status in ((right, "pass"), (wrong, "fail")):
        native = {name: kernel.frame.to_native(out, kernel.output_kind(name)) for name, out in outputs.items()}
        whole = UserOutput(case.name, "", native, case.params, reference, None, "double")
        write_samples(tmp_path, case.name, outputs)
        assert (verdict(tmp_path).status, whole_verdicts.verdict_on(whole).status) == (status, status)


LAYOUTS = [
    *((name, {}, "wilson", {"form": "schur", "parity": "odd"}) for name in SELECTABLE),
    ("quda-device", {"type": "quda-half", "link_reals": 8, "link_time_sign": -1}, "wilson_hop", {"parity": "even"}),
    ("quda-device", {"type": "float32", "link_reals": 12, "link_time_sign": -1}, "prepared_clover", {}),
    ("quda-device", {"link_reals": 12, "link_anisotropy": 1.7}, "prepared_wilson_hop", {"parity": "odd"}),
    ("quda", {"type": "fixed16", "ranks": (1, 1, 1, 2)}, "staggered_hop", {"parity": "odd"}),
    ("quda", {}, "shamir_5d", {"form": "off_diagonal", "parity": "even"}),
    ("quda", {"type": "float32"}, "staggered_multishift", {"parity": "even"}),
    ("milc", {"type": "float32", "ranks": (2, 1, 1, 5), "halo": (2, 0, 0, 1)}, "staggered_solve", {}),
    ("grid", {"type": "float16", "lanes": 2, "pad": 3}, "domain_wall_hop", {"parity": "even"}),
    ("openqcd", {"type": "float32", "ranks": (1, 1, 1, 5)}, "stout", {}),
    ("tmlqcd", {"boundary": "first"}, "wilson_links", {}),
]


@pytest.mark.parametrize(("convention", "parts", "name", "params"), LAYOUTS)
def test_every_layout(convention, parts, name, params, tmp_path):
    """The whole folder has the generated inputs. The samples are taken from what its files hold."""
    sampled, whole = tmp_path / "sampled", tmp_path / "whole"
    options = {"convention": convention, "override": parts, "params": params, "ls": 2, "stages": False}
    export(name, sampled, extents=(4, 2, 2, 10), sampled=True, **options)
    inputs = whole_inputs(sampled)[1]
    export(name, whole, inputs=dict(zip(CATALOGUE[name].inputs, inputs, strict=False)), **options)
    evaluate(whole, whole)
    case = read_cases(whole)[0]
    kernel, layout, like = case.resolve(), case.storage.outputs, case.compute(NUMPY)
    files, arrays = Files.of_outputs(whole, name, layout), output_arrays(layout, kernel, like)
    right = {stored.name: np.array(stored.decode(files)[0]) for stored in arrays}
    sites = listed_sites(sampled, name)[:, :4]
    site = next(site for site in sites if like[arrays[0].name][..., *site[::-1], 0, 0].ravel()[-1])
    wrong = spoilt(right, arrays[0].name, site, 30 * verdict(whole).tolerance)
    for outputs, status in ((right, "pass"), (wrong, "fail")):
        if status == "fail":
            with ExitStack() as pending:
                arrays[0].write(outputs[arrays[0].name], files, pending)
        write_samples(sampled, name, outputs, by_rank=layout.rank_count > 1)
        ours, theirs = verdict(sampled), verdict(whole)
        assert (ours.status, theirs.status, ours.precision) == (status, status, theirs.precision)


@pytest.mark.parametrize(
    ("name", "convention", "extents", "params"),
    [
        ("wilson_hop", "openqcd", (8, 8, 8, 10), {"boundary": PHASES, "theta": [3.9, -1.2, 0.5, 4.4], "parity": "odd"}),
        ("staggered_hop", "milc", (8, 10, 8, 8), {"boundary": PHASES}),
        ("laplacian", "refqcd", (9, 7, 2, 11), {"boundary": PHASES}),
        ("asqtad_links", "tmlqcd", (12, 2, 2, 10), {"boundary": PHASES}),
        ("clover", "quda", (2, 2, 18, 2), {"form": "schur_left", "parity": "odd", "normal": True}),
        ("hisq", "milc", (2, 20, 2, 2), {"form": "schur", "parity": "even", "boundary": PHASES}),
        ("stout", "refqcd", (2, 2, 2, 14), {"steps": 3}),
        ("bounded_clover", "openqcd", (12, 2, 2, 14), {"ends": "open-sf"}),
        ("bounded_topological_charge", "openqcd", (8, 8, 12, 4), {"ends": "sf"}),
    ],
)
def test_windows_give_the_numbers_of_the_whole_lattice(name, convention, extents, params, tmp_path):
    options = {"convention": convention, "override": {"angles": "radians"}, "params": params, "extents": extents}
    export(name, tmp_path, sampled=True, stages=False, **options)
    kernel = read_cases(tmp_path)[0].sample_files().kernel
    diagonal = np.arange(-3, max(extents) - 3, 3)[:, None] + np.arange(4)
    sites = np.concatenate([sites_of_box(extents, first, (2, 1, 1, 2)) for first in diagonal])[::-1]
    assert any(window.extents != extents for _, window in kernel.windows(sites))
    whole, (x, y, z, t) = whole_outputs(tmp_path), sites.T
    for output, values in kernel.at(sites, NUMPY).items():
        reals = np.ascontiguousarray(values).view(float).reshape(len(sites), -1)
        np.testing.assert_allclose(reals, reals_by_site(whole[output])[t, z, y, x], rtol=0, atol=1e-12)
