"""Putting changed terms into one sentence, in which those that differ in the same way stand together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..explanations import Explanation, Part
from ..fields import Values
from ..wording import AXES, listed
from .dictionary import RIGHT_RESULT, steps_of
from .linear import Change
from .matrices import Components, Phrase, describe
from .products import Bracket, Chain, Factor, Family, Product, Region, links_in, plain_offset

_GREEK = ("μ", "ν", "ρ", "σ", "(μ+1)", "(μ−1)", "(ν+1)", "(ν−1)", *AXES)
_FORMS = ("", "ᵀ", "*", "†")
_MOST_CLAUSES = 4


def _at(offset: Sequence[int]) -> str:
    steps = (
        f" {'+' if step > 0 else '−'} {offset.count(step) if offset.count(step) > 1 else ''}{{{abs(step) - 1}}}̂"
        for step in dict.fromkeys(offset)
    )
    return f"(x{''.join(steps)})"


def _link(one: Factor, is_named: bool) -> str:
    return f"{one.source if is_named else 'U'}_{{{one.direction - 1}}}{_at(plain_offset(one.offset))}{_FORMS[one.form]}"


def _links(chain: Chain, is_named: bool) -> str:
    return " ".join(_link(one, is_named) for one in links_in(chain)) or "no link"


def _shared_routine(product: Product) -> Phrase | None:
    if slip := next((one.slip for one in product.factors if isinstance(one, Bracket)), None):
        change = "link" if slip.startswith("gives") else "colour"
        return Phrase(f"is made with a 3×3 product c[ij] = Σ_k a[ik]·b[kj] that {slip}", change)
    table = product.table or next((one.table for one in links_in(product.factors)), "")
    return Phrase(f"is read through a table in which {table}", "site") if table else None


def _instead(right: Product, wrong: Product, is_named: bool) -> tuple[str, list[str]]:
    """Write what differs in the two products, and return the words for that."""
    written = ([_link(one, is_named) for one in links_in(product.factors)] for product in (wrong, right))
    pairs = [(new, old) for new, old in zip(*written, strict=False) if new != old]
    if len(wrong.factors) != len(right.factors) or len(pairs) > 2:
        pairs = [(_links(wrong.factors, is_named), _links(right.factors, is_named))]
    words = ["link"] * bool(pairs)
    if wrong[1:4] != right[1:4]:
        pairs.append((f"{wrong.field}{_at(wrong.offset)}{'*' * wrong.conjugated}", f"{right.field}{_at(right.offset)}"))
        words.append("conjugate" if wrong.conjugated else "site")
    return listed(f"{new} where {old} belongs" for new, old in pairs or [("other phases", "one")]), words


def _colours(change: Change, own: complex, parts: Components) -> str:
    """Name the products of elements that a colour product lacks, and those that it has too many of."""
    has_link = bool(change.family.product.factors)
    if not change.family.product.field or change.family.is_closed:
        places: dict[tuple[int, ...], list[tuple[complex, str]]] = {}
        for product, weight in sorted(change.others.items()):
            places.setdefault(product.element[:2], []).append(
                (weight, f"W[{product.element[2]}{product.element[3]}]{'*' * product.conjugated}")
            )
        sums = [f"{parts.sum_of(terms)} to the element [{a}{b}]" for (a, b), terms in places.items()]
        return f"has a slip in its colour indices: as a matrix W, it also adds {listed(sums[:3])}" + ", and more" * (
            len(sums) > 3
        )
    weights: dict[tuple[int, ...], complex] = {
        (a, b, a * has_link, b * has_link): own for a, b in np.ndindex(3, 3) if has_link or a == b
    }
    for product, weight in change.others.items():
        weights[product.element] = weights.get(product.element, 0) + weight
    clauses = []
    for a in range(3):
        terms = [
            (weight, "·".join([f"L[{i}{j}]"] * has_link + [f"{change.family.product.field or ''}[{b}]"]))
            for (row, b, i, j), weight in sorted(weights.items())
            if row == a and abs(weight) > parts.resolution
        ]
        clauses += [f"{parts.sum_of(terms)} to the colour {a}"] * bool(terms)
    return (
        f"has a slip in its colour indices: it adds {listed(clauses or ['nothing'])}"
        + ", where L is its link" * has_link
    )


def _phrase(change: Change, parts: Components, is_named: bool) -> tuple[Phrase, list[str]]:
    family, right = change.family, change.right
    if not change.others:
        phrase = describe(
            right, right + change.added, family.directions[change.instance], parts, is_closed=family.is_closed
        )
        return phrase, [phrase.change]
    own = parts.factor(right, change.added) or 0
    if all(product.element for product in change.others):
        return Phrase(_colours(change, own, parts), "colour"), ["colour"]
    is_replaced = [parts.written(weight) for weight in (own, *change.others.values())] == ["−1", "1"]
    if is_replaced and (routine := _shared_routine(*change.others)):
        return routine, [routine.change]
    if not family.product.factors and list(change.others) == [family.product._replace(conjugated=True)]:
        weights, name = [1 + own, *change.others.values()], str(family.product.field)
        text = f"enters as {parts.sum_of(list(zip(weights, (name, f'{name}*'), strict=True)))}, with its usual weight"
        return Phrase(text, "conjugate"), ["conjugate"]
    clauses, words = [], []
    for product, weight in change.others.items():
        text, new = _instead(family.product, product, is_named)
        if routine := _shared_routine(product):
            text, new = f"a term that {routine.text}", [routine.change]
        clauses.append(text + f", with {parts.written(weight)} times the weight" * (parts.written(weight) != "1"))
        words += new
    kept = f" beside {parts.written(1 + own)} times the right term" * (parts.written(1 + own) != "0")
    return Phrase(f"uses {' plus '.join(clauses)}{kept}", ""), list(dict.fromkeys(words))


def _where(region: Region | None) -> str:
    if region is None or region.kind == "crosses":
        return " where it crosses the lattice's boundary" * bool(region)
    axes = " + ".join(AXES[mu] for mu in region.axes)
    return (
        f" where {axes} is {'odd' if region.value else 'even'}"
        if region.kind == "parity"
        else f" on the slice {axes} = {region.value}"
    )


def _letters(family: Family, instance: int) -> list[str]:
    return [AXES[mu] for mu in family.placeholders[instance, 1:]]


def _subjects(members: Sequence[Change], right: Mapping[Family, Values]) -> list[str]:
    """Name terms with as few nouns as will do."""

    def is_whole(family: Family) -> bool:
        used = np.flatnonzero(right[family].any(axis=(1, 2))).tolist() or range(len(family.directions))
        return {one.instance for one in members if one.family is family} == set(used)

    nouns = []
    for family in dict.fromkeys(one.family for one in members):
        own = [_letters(family, one.instance) for one in members if one.family is family]
        if not is_whole(family):
            count = len(family.directions[0])
            cases = listed(dict.fromkeys("".join(letters[:count]) for letters in own))
            nouns.append(f"{family.noun.format(*_GREEK)} for {''.join(_GREEK[:count])} = {cases}")
        elif all(is_whole(other) for other in right if other.kin == family.kin and right[other].any()):
            nouns.append(family.kin.format(*_GREEK))
        else:
            nouns.append(family.noun.format(*_GREEK))
    return list(dict.fromkeys(nouns))


def record_of(change: Change, words: list[str], is_on_links: bool) -> dict[str, Any]:
    family, directions = change.family, change.family.placeholders[change.instance]
    product = next(iter(change.others), family.product)

    def vector(offset: Sequence[int]) -> list[int]:
        return [sum(1 if step > 0 else -1 for step in offset if directions[abs(step)] == mu) for mu in range(4)]

    is_plane = family.is_closed and not is_on_links and product.field is None and len(change.right.T) == 6
    return {
        "component": int(directions[1]) if is_on_links else change.instance if is_plane else None,
        "input": family.product.field,
        "path": steps_of(family.path).format(*_letters(family, change.instance)).replace("−", "-")
        if change.right.any() and RIGHT_RESULT not in family.noun
        else None,
        "changes": [*words, *["phase"] * bool(change.region)],
        "links": [
            {
                "input": one.source,
                "direction": int(directions[one.direction]),
                "offset": vector(one.offset),
                "form": f"U{_FORMS[one.form]}",
            }
            for one in links_in(product.factors)
        ],
        "offset": vector(product.offset),
    }


def without_path(text: str, residual: float, change: str) -> Explanation:
    """Explain a result by a change that concerns no single path."""
    record = {"component": None, "input": None, "path": None, "changes": [change]}
    return Explanation((Part("term", text),), residual, where={"terms": [record]})


def account_of(
    changes: Sequence[Change],
    right: Mapping[Family, Values],
    parts: Components,
    residual: float,
    within: str = "",
    local: str = "",
    *,
    is_on_links: bool = False,
) -> Explanation:
    """Explain a result by its changed terms. `within` names the part of the formula, and `local` the sites."""
    is_named = (
        len(
            {
                one.source
                for c in changes
                for p in (*c.others, *(f.product for f in right))
                for one in links_in(p.factors)
            }
        )
        > 1
    )
    groups: dict[tuple[str, str], list[Change]] = {}
    records = []
    for change in changes:
        phrase, words = _phrase(change, parts, is_named)
        groups.setdefault((phrase.text + _where(change.region), phrase.id), []).append(change)
        records.append(record_of(change, words, is_on_links))
    clauses: list[str] = []
    unspoken: list[Change] = []
    for (text, _), members in groups.items():
        if len(clauses) == _MOST_CLAUSES:
            unspoken += members
        elif len(members) == 1:
            clauses.append(f"{members[0].family.noun} {text}".format(*_letters(members[0].family, members[0].instance)))
        else:
            first, *others = _subjects(members, right)
            clauses.append(f"{first} {text.format(*_GREEK)}" + (f" (likewise {listed(others)})" if others else ""))
    clauses += [f"{listed(_subjects(unspoken, right))} is wrong too"] if unspoken else []
    text = "".join(f"{words}, " for words in (local, within and f"in {within}") if words) + "; ".join(clauses)
    ids = {own for _, own in groups}
    where = {"terms": [record for record in records if record["input"] != RIGHT_RESULT or len(records) == 1]}
    part = Part(ids.pop() if len(ids) == 1 else "term", text)
    return Explanation((part,), residual, where=where | ({"terms_region": local} if local else {}), changes=len(groups))
