"""Putting changed terms into one sentence, in which those that differ in the same way stand together."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ....gauge.paths import Path
from ..explanations import Explanation, Part
from ..fields import Values
from ..wording import AXES, listed
from .dictionary import RIGHT_RESULT, steps_of
from .matrices import Components, describe, shared_spin_change
from .products import Family, Product, Region, links_in
from .replacements import FORM_MARKS, replacement
from .weights import Phrase, written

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
            "path": path if self.right.any() and "extra" not in changes and RIGHT_RESULT not in family.noun else None,
            "changes": [*changes, *["phase"] * bool(self.region)],
            "region": self.region and self.region.kind,
            "links": [dict(zip(("input", "direction", "offset", "form"), link, strict=True)) for link in links],
            "offset": vector(used.offset),
        }


def with_slices_joined(changes: Sequence[Change]) -> list[Change]:
    """Make one change of those that are the same on several slices."""
    joined: dict[Hashable, Change] = {}
    for number, one in enumerate(changes):
        numbers = [*one.shares.values(), *np.ravel(() if one.added is None else one.added)]
        same = (one.family, one.instance, *one.shares, *(written(value, one.resolution) for value in numbers))
        key = (region.axes, same) if (region := one.region) and region.kind == "slices" else number
        if region and key in joined and (before := joined[key].region):
            one = replace(one, region=region._replace(values=tuple(sorted(before.values + region.values))))
        joined[key] = one
    return list(joined.values())


def _subjects(members: Sequence[Change], used: Mapping[Family, Collection[int]]) -> list[str]:
    """Name terms with as few nouns as will do."""
    changed = {f: [one for one in members if one.family is f] for f in dict.fromkeys(one.family for one in members)}
    instances = {family: {one.instance for one in own} for family, own in changed.items()}
    nouns = []
    for family, own in changed.items():
        kin = [other for other in used if other.kin == family.kin and (used[other] or not used[family])]
        noun = family.kin if all(instances.get(other) == instances[family] for other in kin) else family.noun
        noun = family.noun if len(kin) == 1 and family.product.field else noun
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
    groups: dict[str, list[Change]] = {}
    records = []
    phrases = [one.phrase(parts, names_links=names_links) for one in changes]
    pairs = [(one.right, one.right + one.added) for one in changes if one.added is not None]
    if (
        len(set(phrases)) > 1
        and pairs
        and (shared := shared_spin_change(pairs, replace(parts, resolution=changes[0].resolution)))
    ):
        phrases = [shared] * len(changes)
    for one, phrase in sorted(
        zip(changes, phrases, strict=True),
        key=lambda pair: (
            pair[1].id == "term",
            "missing" not in pair[1].changes,
            bool(pair[0].shares) and "extra" in pair[1].changes,
        ),
    ):
        groups.setdefault(phrase.text + (one.region.words if one.region else ""), []).append(one)
        records.append(one.record(phrase.changes, one.family.directions[one.instance][0] if is_on_links else None))
    clauses = []
    for text, members in list(groups.items())[:_MOST_CLAUSES]:
        first, *others = _subjects(members, used)
        is_one_direction = len({one.family.directions[one.instance] for one in members}) == 1
        text = text.format(*(members[0].letters if is_one_direction else _GREEK))
        clauses.append(f"{first} {text}" + (f" (likewise {listed(others)})" if others else ""))
    if unspoken := [one for members in list(groups.values())[_MOST_CLAUSES:] for one in members]:
        clauses.append(f"there are changes in {listed(_subjects(unspoken, used))} too")
    is_along_s = all(phrase.changes == ("fifth",) for phrase in phrases)
    part = Part(
        "fifth-dimension" if is_along_s and any(phrase.id != "term" for phrase in phrases) else "term",
        "; ".join(clauses),
    )
    return Explanation((part,), residual, where={"terms": records}, changes=len(groups))


def prefixed(words: str, explanation: Explanation) -> Explanation:
    """Say first where or when an explanation holds."""
    parts = tuple(part._replace(text=f"{words}, {part.text}") for part in explanation.parts)
    return replace(explanation, parts=parts) if words else explanation
