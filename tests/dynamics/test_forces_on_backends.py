"""The catalogue's forces on every backend, and against PyTorch's autograd."""

import numpy as np
import pytest

import refqcd
from refqcd import gauge
from refqcd.algebra import adjoint, traceless_antihermitian
from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.variants import variants_to_validate
from refqcd.dirac import Clover
from refqcd.dynamics import Ratio, Rational, Smeared
from refqcd.lattice import ODD, random_spinor
from refqcd.validation import validate

LATTICE = Lattice((4, 2, 4, 4))
DIRECT = [name for name, entry in CATALOGUE.items() if entry.family == "force" and "action" in entry.outputs]


def call_of(name, lattice=LATTICE, **changes):
    entry = CATALOGUE[name]
    params = entry.read({**variants_to_validate(entry)[0].params, **changes})
    return Call(entry, entry.seeded_inputs(params, lattice, 0), params)


def assert_close(got, want, tolerance):
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want).max())


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("twisted_clover_kick", {"form": "schur", "parity": 1, "add": True}),
        ("mobius_force", {"form": "schur_left", "parity": 0}),
        ("hisq_force", {}),
        ("stout_force", {"steps": 2}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_backend_gives_numpys_force(backend, name, changes):
    call = call_of(name, **changes)
    got = Call(call.entry, call.inputs, call.params, backend).run()
    for output, want in call.run().items():
        assert_close(got[output], want, 1e-13)


def test_a_force_without_a_solve_stays_lazy_on_dask():
    dask = pytest.importorskip("dask")
    with refqcd.use_backend("dask") as backend, dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        call = call_of("mobius_force")
        assert dask.is_dask_collection(call.entry.function(*map(backend.asarray, call.inputs), **call.params)["force"])


@pytest.mark.parametrize("name", ["mobius_even_odd_ratio", "staggered_rational", "bounded_clover_two_flavour"])
def test_a_pseudofermion_kernel_has_the_force_of_its_differences(name):
    call = call_of(name, **{"stout_steps": 1} if "stout_steps" in CATALOGUE[name].parameters else {})
    slope, want, scale = call.entry.identities[0].sides(call)
    assert abs(slope - want) < 1e-11 * scale


def test_differences_resolve_an_action_that_is_smeared_three_times():
    """Stout and both HISQ levels curve it so strongly that too long a step blames a right force."""
    report = validate(backends=["numpy"], only=["hisq_rational*stout_steps=1*finite differences"])
    assert report, str(report)


def autograd_force(action, links):
    links = pytest.importorskip("torch").tensor(links, requires_grad=True)
    action(links).backward()
    return traceless_antihermitian(refqcd.to_numpy(links.grad) @ adjoint(refqcd.to_numpy(links))) / 2


@pytest.mark.parametrize("name", DIRECT)
def test_torch_differentiates_every_action_to_our_force(name):
    torch = pytest.importorskip("torch")
    call = call_of(name, **{"form": "schur_left", "parity": 1} if "form" in CATALOGUE[name].parameters else {})
    links, *fields = call.inputs
    want = autograd_force(lambda u: call.entry.function(u, *map(torch.tensor, fields), **call.params)["action"], links)
    assert_close(call.run()["force"], want, 1e-12)


def test_torch_differentiates_dense_solves_to_our_forces():
    torch = pytest.importorskip("torch")
    links, phi = gauge.random_links((2, 2, 2, 2), seed=1, roughness=0.6), random_spinor((1, 2, 2, 2), seed=2)
    light, heavy = (lambda u, mass=mass: Clover(u, mass, 1.3).schur(ODD) for mass in (0.5, 2.0))
    units, source = torch.eye(phi.size, dtype=torch.complex128), torch.tensor(phi).reshape(-1)

    def dense(thin):
        smeared = gauge.stout(thin, 0.1, steps=2)
        o, n = (make(smeared)(units.reshape(-1, *phi.shape)).reshape(phi.size, -1).T for make in (light, heavy))
        terms = [(1.0, n.mH @ source, 0.0), (0.3, source, 0.1), (-0.7, source, 2.0)]
        return sum(r * torch.vdot(b, torch.linalg.solve(o.mH @ o + shift * units, b)).real for r, b, shift in terms)

    action = Ratio(light, heavy, phi) + Rational(light, phi, [0.1, 2.0], [0.3, -0.7])
    force = Smeared(action, lambda u: gauge.stout(u, 0.1, steps=2)).force(links)
    assert_close(force, autograd_force(dense, links), 1e-12)
