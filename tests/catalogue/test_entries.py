"""What entries declare is complete and true, and their variants follow from it."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from refqcd.catalogue import CATALOGUE
from refqcd.catalogue.entry import Call, entry
from refqcd.catalogue.inputs import LINK_TYPES, Lattice
from refqcd.catalogue.roles import Role
from refqcd.catalogue.variants import combinations_to_check, declared_values, variants_to_validate
from refqcd.lattice.kinds import LINKS, NUMBERS
from refqcd.validation.checking.user_function import plan_function_checks

WILSON = CATALOGUE["wilson"]
EVERY_ENTRY = pytest.mark.parametrize("kernel", CATALOGUE.values(), ids=list(CATALOGUE))


def without(name):
    return {key: setting for key, setting in WILSON.settings.items() if key != name}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"settings": without("boundary")}, "gives no role to boundary"),
        ({"settings": {**WILSON.settings, "mu": Role.TWIST(0.1)}}, "has no parameter mu"),
        ({"settings": {**WILSON.settings, "mass": Role.MASS()}}, "gives no value to mass"),
        ({"settings": {**WILSON.settings, "mass": Role.COUPLING(0.1)}}, "lacks the role MASS"),
        ({"settings": {**WILSON.settings, "normal": Role.DAGGER(False)}}, "gives the role DAGGER twice"),
        ({"outputs": {}}, "declares no output"),
        ({"flips_parity": None}, "must declare flips_parity"),
    ],
)
def test_an_entry_that_leaves_something_out_is_an_error(changes, message):
    with pytest.raises(TypeError, match=message):
        replace(WILSON, **changes)


@pytest.mark.parametrize("omitted", ["outputs", "settings", "normalisation", "stages", "reach"])
def test_no_declaration_has_a_default(omitted):
    declarations = {name: getattr(WILSON, name) for name in ("outputs", "normalisation", "stages", "reach")}
    with pytest.raises(TypeError, match=omitted):
        entry("test", **{key: value for key, value in {**declarations, "settings": {}}.items() if key != omitted})(
            lambda: 0
        )


def test_an_input_needs_a_kind():
    def copy(psi):
        return psi

    with pytest.raises(TypeError, match="gives no kind to psi"):
        entry("test")(copy)


@EVERY_ENTRY
def test_every_number_has_several_generic_values_of_each_allowed_sign(kernel):
    for name, (role, values) in kernel.settings.items():
        if kernel.parameters[name].kind.continuous and role is not Role.BOUNDARY:
            firsts = {np.ravel(value)[0].real for value in values if value is not None} - {0, 1, -1}
            assert len(firsts) > 1, name
            positive = (Role.POSITIVE_COUPLING, Role.ANISOTROPY, Role.SPEED_OF_LIGHT, Role.SHIFTS, Role.ACCURACY)
            assert {np.sign(first) for first in firsts} == ({1} if role in positive else {1, -1}), name


@EVERY_ENTRY
def test_the_plain_variant_comes_first_and_all_types_of_links_are_tried(kernel):
    checks = plan_function_checks(kernel.name)
    plain = checks[0].variant
    assert plain.name == kernel.name
    for role in (Role.PARITY, Role.DAGGER, Role.ADDEND, Role.NORMAL):
        assert repr(kernel.value(plain.params, role)) in ("None", "False")
    assert {check.variant.links for check in checks} == set(LINK_TYPES if kernel.takes_links else LINK_TYPES[:1])
    assert len({check.label for check in checks}) == len(checks)


@EVERY_ENTRY
def test_every_pair_of_values_that_is_allowed_meets_in_a_variant(kernel):
    values = declared_values(kernel)

    def pairs(rows):
        return {pair for row in rows for pair in itertools.combinations([(n, repr(v)) for n, v in row.items()], 2)}

    places = np.random.default_rng(0).integers([len(own) for own in values.values()], size=(1000, len(values)))
    drawn = (
        {name: own[place] for (name, own), place in zip(values.items(), row, strict=True)}
        for row in set(map(tuple, places.tolist()))
    )
    allowed = pairs(row for row in drawn if not kernel.why_invalid(row, kernel.lattice))
    assert allowed - pairs(combinations_to_check(kernel, values, kernel.lattice)) == set()


@EVERY_ENTRY
def test_every_identity_holds_for_some_variant_that_is_validated(kernel):
    calls = [Call(kernel, (), variant.params) for variant in variants_to_validate(kernel)]
    assert [identity.name for identity in kernel.identities if not any(map(identity.applies, calls))] == []


REDUCTIONS = [one for one in CATALOGUE.values() if one.terms and len(one.inputs) > 1 and one.family == "blas"]


@pytest.mark.parametrize("kernel", REDUCTIONS, ids=lambda kernel: kernel.name)
def test_no_reduction_is_small_beside_its_terms(kernel):
    for params in combinations_to_check(kernel, declared_values(kernel), kernel.lattice):
        call = Call(kernel, kernel.seeded_inputs(params, Lattice((4, 2, 2, 4)), 0), params)
        for name, magnitudes in call.magnitudes().items():
            assert np.all(np.abs(call.run()[name]) > 0.03 * magnitudes), params


BOUNDED = [
    one
    for one in CATALOGUE.values()
    if one.reach.per_step is not None and set(one.outputs.values()) - {NUMBERS} and one.inputs
]


@pytest.mark.parametrize("kernel", BOUNDED, ids=lambda kernel: kernel.name)
def test_a_result_depends_on_nothing_beyond_the_declared_reach(kernel):
    params = kernel.read(variants_to_validate(kernel)[0].params)
    reach = kernel.field_reach(params)
    length = 2 * (reach + kernel.reach.links_beyond) + 4
    call = Call(kernel, kernel.seeded_inputs(params, Lattice((2, 2, 2, length), 4), 0), params)
    before, distance = call.run(), np.minimum(np.arange(length), length - np.arange(length))
    others = kernel.seeded_inputs(params, Lattice((2, 2, 2, length), 4), 1)
    for number, kind in enumerate(call.input_kinds.values()):
        inputs = [field.copy() for field in call.inputs]
        np.moveaxis(inputs[number], -6, 0)[0] = np.moveaxis(others[number], -6, 0)[0]
        for name, after in call.run(inputs).items():
            if call.output_kind(name).is_field:
                changed = np.moveaxis(after != before[name], -6 if after.ndim > 4 else 0, 0).reshape(length, -1).any(1)
                assert distance[changed].max(initial=0) <= reach + kernel.reach.links_beyond * (kind == LINKS), name
