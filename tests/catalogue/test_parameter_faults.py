"""For every parameter of every kernel: a function that mishandles it fails the default variants.

The sample has each kernel's faults in a seeded order, until two are caught, or one if the kernel iterates.
"""

import functools

import numpy as np
import pytest

from refqcd import FieldError, ParameterError, RefqcdError, measurements
from refqcd.catalogue import CATALOGUE, actions
from refqcd.catalogue.inputs import Lattice
from refqcd.catalogue.kernels.clover import SMALLER_LATTICE
from refqcd.catalogue.roles import Role
from refqcd.catalogue.variants import declared_values, is_same
from refqcd.solvers import ConvergenceError
from refqcd.validation.checking.diagnosis_budget import DiagnosisBudget
from refqcd.validation.checking.user_function import plan_function_checks
from stand_in_functions import right_function
from sweeps import EXHAUSTIVE, remember_runs, representatives, shuffled

SMALL, FOR_SOURCES = Lattice((4, 2, 2, 4)), Lattice((4, 2, 4, 4))


@pytest.fixture(autouse=True)
def give_up_early(monkeypatch):
    """Some wrong values make a system singular."""
    for module, name in ((measurements, "propagator"), (actions, "solve")):
        monkeypatch.setattr(module, name, functools.partial(getattr(module, name), max_iterations=600))


@pytest.fixture(autouse=True)
def bare_verdicts(monkeypatch):
    monkeypatch.setattr(DiagnosisBudget, "explained", lambda _, failure, *__, **___: failure)
    remember_runs(monkeypatch)


def arithmetic(operation):
    def change(value):
        if np.asarray(value).dtype.kind not in "ifc":
            return value
        changed = operation(np.asarray(value))
        return tuple(changed.tolist()) if changed.ndim else changed.item()

    return change


def faults_in(kernel, name):
    """A parameter that is dropped has its default. One without a default counts as 0 or as 1."""
    parameter, first = kernel.parameters[name], kernel.settings[name].values[0]
    faults = {
        "fixed at its first value": lambda _: first,
        "with the other sign": arithmetic(np.negative),
        "squared": arithmetic(np.square),
        "conjugated": arithmetic(np.conj),
    }
    if kernel.settings[name].role is Role.ACCURACY:
        del faults["squared"]  # A more accurate result is right too.
    if parameter.required:
        return faults | {
            "dropped from a sum": arithmetic(np.zeros_like),
            "dropped from a product": arithmetic(np.ones_like),
        }
    return faults | {"dropped": lambda _: parameter.default}


def lattice_for(kernel):
    if kernel.execution != "kernels":
        return kernel.lattice
    return FOR_SOURCES if "site" in kernel.parameters else SMALL


def is_caught(kernel, checks, name, fault):
    right = right_function(kernel.name)

    def wrong(*fields, **params):
        try:
            return right(*fields, **kernel.read({**params, name: fault(params[name])}, [x.shape for x in fields]))
        except (ParameterError, FieldError) as error:
            raise NotImplementedError("the wrong value is none that the kernel takes") from error

    # The last variants mix all values, so they soon reach a parameter that matters only beside another.
    in_turn = [*checks[:1], *checks[:0:-1]]
    changed = (one for one in in_turn if not is_same(fault(one.variant.params[name]), one.variant.params[name]))
    try:
        return any(check.run(wrong)[0].result.status == "fail" for check in changed)
    except (FieldError, ConvergenceError):  # It returned other outputs or shapes, or met a singular system.
        return True


def formula_can_tell(kernel, name, fault):
    """Try values and combinations that are not those of the variants."""
    generator, values = np.random.default_rng(0), declared_values(kernel)
    for _ in range(12):
        params = {key: own[generator.integers(len(own))] for key, own in values.items()}
        if kernel.parameters[name].kind.continuous and params[name] is not None:
            params[name] = arithmetic(lambda value: value * generator.uniform(0.8, 0.95))(params[name])
        if is_same(fault(params[name]), params[name]) or kernel.why_invalid(params, lattice_for(kernel)):
            continue
        try:
            fields = kernel.seeded_inputs(params, lattice_for(kernel), 5)
            wrong_params = kernel.read({**params, name: fault(params[name])})
            right, wrong = (right_function(kernel.name)(*fields, **own) for own in (params, wrong_params))
        except RefqcdError:
            continue
        if any(
            out.shape != wrong[key].shape or not np.allclose(out, wrong[key], 0, 1e-9 * np.abs(out).max(initial=0))
            for key, out in right.items()
        ):
            return True
    return False


def own_parameters(kernel):
    """A force hands its operator's parameters on together, and the operator is tested itself. So do solves and γ5·M,
    which are let off where the operator is a variation of the clover one. The shapes of `prolong`'s inputs leave its
    parameters no other values.
    """
    if kernel.name == "prolong":
        return []
    operator = CATALOGUE.get(kernel.uses[0]) if kernel.uses else None
    is_derived = operator and operator.lattice == SMALLER_LATTICE and (kernel.inverts or kernel.name.endswith("gamma5"))
    is_force = kernel.family in ("force", "pseudofermion")
    handed_on = operator.parameters if is_force else actions.ACTIONS[operator.name].parameters if is_derived else ()
    return [name for name in kernel.parameters if name not in handed_on]


def with_different_parameters():
    """Of the forces that differ in their operator alone, the first stands for all."""
    found = {}
    for kernel in representatives(CATALOGUE.values()):
        if names := own_parameters(kernel):
            found.setdefault(kernel.name if len(names) == len(kernel.parameters) else tuple(names), kernel)
    return list(found.values())


@pytest.mark.parametrize("kernel", with_different_parameters(), ids=lambda kernel: kernel.name)
def test_a_mishandled_parameter_fails_unless_the_formula_cannot_tell(kernel):
    checks = plan_function_checks(kernel.name, precisions="single", extents=lattice_for(kernel).extents)
    faults = [(name, *fault) for name in own_parameters(kernel) for fault in faults_in(kernel, name).items()]
    caught = 0
    for name, words, fault in shuffled(faults, kernel.name):
        if is_caught(kernel, checks, name, fault):
            caught += 1
        else:
            assert not formula_can_tell(kernel, name, fault), f"{name} {words}"
        if caught == (1 if kernel.accuracy == "iterative" else 2) and not EXHAUSTIVE:
            break
    assert caught
