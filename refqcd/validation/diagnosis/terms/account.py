"""Putting changed terms into one sentence, in which those that differ in the same way stand together."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ....gauge.paths import Path
from ..explanations import Explanation, Part
from ..fields import Values
from ..wording import AXES, listed
from .dictionary import RIGHT_RESULT, steps_of
from .matrices import Components, describe
from .products import Family, Product, Region, links_in
from .replacements import FORM_MARKS, replacement
from .weights import Phrase

_GREEK = ("μ", "ν", "ρ", "σ", "(μ+1)", "(μ−1)", "(ν+1)", "(ν−1)", *AXES)
_MOST_CLAUSES, _MOST_NOUNS = 3, 4


@dataclass(frozen=True)
class Change:
    """How one instance of a family differs: by coefficients that are `added` to its `right` ones, or by `shares`."""

    family: Family
    instance: int
    right: Values
    added: Values | None = None
    shares: Mapping[Product, complex] = field(default_factory=dict)
    """How many times each product is added, with the right coefficients."""
    region: Region | None = None
    resolution: float = 1e-12
    """That of `added`, or of the shares."""

    @property
    def letters(self) -> list[str]:
        return [AXES[mu] for mu in self.family.placeholders[self.instance, 1:]]

    def phrase(self, parts: Components, *, names_links: bool) -> Phrase:
        family, size = self.family, float(np.abs(self.right).max())
        if self.shares.keys() - {family.product}:
            return replacement(family.product, self.shares, self.resolution, names_links=names_links)
        added = self.shares[family.product] * self.right if self.added is None else self.added
        parts = replace(parts, resolution=self.resolution * (size if self.added is None else 1))
        return describe(
            self.right, self.right + added, family.directions[self.instance], parts, is_closed=family.is_closed
        )

    def record(self, changes: Sequence[str], component: int | None) -> dict[str, Any]:
        """Return its entry of `where["terms"]`."""
        family, directions = self.family, self.family.placeholders[self.instance]
        used = next((product for product in self.shares if product != family.product), family.product)

        def vector(offset: Path) -> list[int]:
            return [sum(int(np.sign(step)) for step in offset if directions[abs(step)] == mu) for mu in range(4)]

        path = steps_of(family.path).format(*self.letters).replace("−", "-")
        links = [
            (one.source, int(directions[one.direction]), vector(one.offset), f"U{FORM_MARKS[one.form]}")
            for one in links_in(used.factors)
        ]
        return {
            "component": component,
            "input": None if family.product.field == RIGHT_RESULT else family.product.field,
            "path": path if self.right.any() and RIGHT_RESULT not in family.noun else None,
            "changes": [*changes, *["phase"] * bool(self.region)],
            "links": [dict(zip(("input", "direction", "offset", "form"), link, strict=True)) for link in links],
            "offset": vector(used.offset),
        }


def _subjects(members: Sequence[Change], used: Mapping[Family, Collection[int]]) -> list[str]:
    """Name terms with as few nouns as will do."""
    changed = {f: [one for one in members if one.family is f] for f in dict.fromkeys(one.family for one in members)}
    instances = {family: {one.instance for one in own} for family, own in changed.items()}
    nouns = []
    for family, own in changed.items():
        kin = [other for other in used if other.kin == family.kin and (used[other] or not used[family])]
        noun = family.kin if all(instances.get(other) == instances[family] for other in kin) else family.noun
        count = len(family.directions[0])
        cases = listed(dict.fromkeys("".join(one.letters[:count]) for one in own))
        if instances[family] == set(used[family] or range(len(family.directions))):
            nouns.append(noun.format(*_GREEK))
        elif len(own) == 1 and noun == family.noun:
            nouns.append(noun.format(*own[0].letters))
        else:
            nouns.append(f"{noun.format(*_GREEK)} with {''.join(_GREEK[:count])} = {cases}")
    nouns = list(dict.fromkeys(nouns))
    return nouns if len(nouns) <= _MOST_NOUNS + 1 else [*nouns[:_MOST_NOUNS], f"{len(nouns) - _MOST_NOUNS} more paths"]


def without_path(text: str, residual: float, change: str) -> Explanation:
    """Explain a result by a change that concerns no single path."""
    record = {"component": None, "input": None, "path": None, "changes": [change]}
    return Explanation((Part("term", text),), residual, where={"terms": [record]})


def account_of(
    changes: Sequence[Change],
    used: Mapping[Family, Collection[int]],
    parts: Components,
    residual: float,
    *,
    is_on_links: bool = False,
) -> Explanation:
    """Explain a result by its changed terms. `used` has the instances that the right result is made of."""
    products = [*(family.product for family in used), *(product for one in changes for product in one.shares)]
    names_links = len({link.source for product in products for link in links_in(product.factors)}) > 1
    groups: dict[tuple[str, str], list[Change]] = {}
    records = []
    for one in changes:
        phrase = one.phrase(parts, names_links=names_links)
        groups.setdefault((phrase.text + (one.region.words if one.region else ""), phrase.id), []).append(one)
        records.append(one.record(phrase.changes, one.family.directions[one.instance][0] if is_on_links else None))
    clauses = []
    for (text, _), members in list(groups.items())[:_MOST_CLAUSES]:
        first, *others = _subjects(members, used)
        is_one_direction = len({one.family.directions[one.instance] for one in members}) == 1
        text = text.format(*(members[0].letters if is_one_direction else _GREEK))
        clauses.append(f"{first} {text}" + (f" (likewise {listed(others)})" if others else ""))
    if unspoken := [one for members in list(groups.values())[_MOST_CLAUSES:] for one in members]:
        clauses.append(f"there are changes in {listed(_subjects(unspoken, used))} too")
    ids = {own for _, own in groups}
    part = Part(ids.pop() if len(ids) == 1 else "term", "; ".join(clauses))
    return Explanation((part,), residual, where={"terms": records}, changes=len(groups))


def prefixed(words: str, explanation: Explanation) -> Explanation:
    """Say first where or when an explanation holds."""
    parts = tuple(part._replace(text=f"{words}, {part.text}") for part in explanation.parts)
    return replace(explanation, parts=parts) if words else explanation
