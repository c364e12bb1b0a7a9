"""The example's hybrid Monte Carlo samples the right weight."""

import importlib.util
import re
from pathlib import Path

import refqcd
from refqcd.dynamics import random_momenta

SPEC = importlib.util.spec_from_file_location("hmc", Path(__file__).parents[2] / "examples" / "hmc.py")
hmc = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(hmc)
STRONG_COUPLING = 1.5 / 18 + 1.5**2 / 216
"""The plaquette at β = 1.5, to second order."""


def run(capsys, trajectories):
    status = hmc.main(f"--extents 4 2 2 4 --beta 1.5 --steps 2 --seed 1 --trajectories {trajectories}".split())
    rows = re.findall(r"(\S+) +(\S+) \+- (\S+)", capsys.readouterr().out)
    return status, {name: (float(mean), float(error)) for name, mean, error in rows}


def test_the_mean_of_exp_minus_delta_h_is_one_and_the_plaquette_that_of_strong_coupling(capsys):
    status, results = run(capsys, 500)
    mean, error = results["exp(-dH)"]
    assert status == 0
    assert abs(mean - 1) < 3 * error < 0.06
    assert 0.7 < results["acceptance"][0] < 0.9  # The steps are so long that the identity is no matter of course.
    plaquette, plaquette_error = results["plaquette"]
    assert abs(plaquette - STRONG_COUPLING) < 3 * plaquette_error < 0.003


def test_momenta_that_are_too_small_give_another_plaquette(capsys, monkeypatch):
    monkeypatch.setattr(hmc, "random_momenta", lambda *args, **options: 0.9 * random_momenta(*args, **options))
    plaquette, error = run(capsys, 100)[1]["plaquette"]
    assert plaquette > STRONG_COUPLING + 5 * error


def test_a_trajectory_with_quarks_conserves_the_energy():
    trajectory = next(hmc.markov_chain((2, 2, 2, 2), 4.0, 0.5, 8, 0, refqcd.get_backend("numpy")))
    assert 0 < abs(trajectory.delta_h) < 0.2
