"""The JSON of a manifest: its keys, the types of their values, and what it says about storage."""

import difflib
import json
import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from refqcd_backends import ParameterError

from ...conventions.arrangement import Shape
from ...conventions.conversion import named_kind, native_shape
from ...conventions.format_1 import convention_in_format
from ...conventions.formulas import Formulas
from ...conventions.layout import Layout
from ...lattice.groups import SU3, Group
from ...parameters import read_as, whole_numbers
from .stored_arrays import CaseFolderError

FORMAT = 2
"""The newest. In format 1 the names of conventions stand for what they did before they were corrected."""
SITE_TABLE_FILE = "site_table.txt"
_LARGEST_MANIFEST_BYTES = 16 << 20
_TYPE_NAMES = {str: "text", list: "a list", dict: "an object", int: "a whole number", float: "a number"}
_PROVENANCE = ("program", "routine", "note", "commit", "device")
_REQUIRED = object()
_log = logging.getLogger(__name__)


def load_manifest(path: Path) -> Any:
    """Parse a manifest, in which no object may have a key twice."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        seen: dict[str, Any] = {}
        for key, value in pairs:
            if key in seen:
                raise CaseFolderError(f"{path} has the key {key!r} twice in one object")
            seen[key] = value
        return seen

    if not path.is_file():
        raise CaseFolderError(f"{path} is missing; give the folder that holds manifest.json")
    if path.stat().st_size > _LARGEST_MANIFEST_BYTES:
        raise CaseFolderError(f"{path} is larger than the limit of {_LARGEST_MANIFEST_BYTES >> 20} MiB")
    try:
        return json.loads(path.read_bytes(), object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as error:
        raise CaseFolderError(f"{path} is not valid JSON: {error}") from None


class Section:
    """One object of a manifest, whose keys may have any letter case."""

    def __init__(self, values: Any, where: str) -> None:
        if not isinstance(values, dict):
            raise CaseFolderError(f"{where} must be a JSON object")
        self.values = {key.strip().lower(): value for key, value in values.items()}
        self.where = where
        if len(self.values) < len(values):
            raise CaseFolderError(f"{where} has a key twice, in two spellings, among {', '.join(values)}")

    def get(self, key: str, kind: type, default: Any = _REQUIRED) -> Any:
        """Return a value of the given type. An optional key may be null."""
        value = self.values.get(key)
        if value is None and default is not _REQUIRED:
            return default
        if kind is int and re.fullmatch(r"[0-9]{1,9}(\.0)?", str(value).strip()):
            return int(float(str(value)))
        if isinstance(value, bool) or not isinstance(value, int | float if kind is float else kind):
            found = f"not {value!r}" if key in self.values else "but it is missing"
            raise CaseFolderError(f'{self.where}: "{key}" must be {_TYPE_NAMES[kind]}, {found}')
        return value

    def check_keys(self, known: Collection[str], homes: Mapping[str, str]) -> None:
        """Refuse keys that are misspelt or misplaced, and warn of all other unknown ones.

        `homes` says of some keys where they belong.
        """
        homes = dict.fromkeys(Layout.names(), '"layout"') | dict.fromkeys(Formulas.names(), '"formulas"') | dict(homes)
        for key in self.values:
            if key in known or key in _PROVENANCE:
                continue
            if key in homes:
                raise CaseFolderError(f'{self.where}: the key "{key}" has no effect here; it belongs in {homes[key]}')
            if close := difflib.get_close_matches(key, known, n=1, cutoff=0.7):
                raise CaseFolderError(f'{self.where}: unknown key "{key}". Did you mean "{close[0]}"?')
            _log.warning('refqcd: warning: %s: the key "%s" is unknown, and has no effect', self.where, key)


@dataclass(frozen=True)
class Storage:
    """What the key "layout" says: how inputs and outputs are stored, and which fields the inputs are."""

    inputs: Layout = field(default_factory=Layout)
    output_parts: Mapping[str, Any] = field(default_factory=dict)
    """The parts in which the outputs differ from the inputs."""
    fields: Mapping[str, Any] = field(default_factory=dict)
    """For each input's key, its kind or its native shape."""
    extents: Shape | None = None
    ls: int | None = None
    stated: frozenset[str] = frozenset()
    """The parts that the manifest has named, itself or through another convention's layout."""

    @property
    def outputs(self) -> Layout:
        return self.inputs.overridden(self.output_parts)

    def with_outputs(self, parts: Mapping[str, Any]) -> "Storage":
        """Override parts for the outputs alone."""
        own, changed = vars(self.inputs), vars(self.outputs.overridden(parts))
        return replace(self, output_parts={name: value for name, value in changed.items() if value != own[name]})

    def updated(self, holder: Section, folder: Path, version: int) -> "Storage":
        """Add what the key "layout" of a manifest or of a case says. `folder` and `version` are the manifest's."""
        stated = holder.values.get("layout")
        if stated is None:
            return self
        section = Section({"like": stated} if isinstance(stated, str) else stated, f'"layout" of {holder.where}')
        parts = {k: v for k, v in section.values.items() if k not in ("like", "extents", "ls", "fields", "outputs")}
        for name in set(parts) & set(Formulas.names()):
            raise CaseFolderError(f'{section.where}: "{name}" is no matter of storage; it belongs in "formulas"')
        like, extents, ls = section.get("like", str, None), section.values.get("extents"), section.values.get("ls")
        return Storage(
            (self.inputs if like is None else convention_in_format(like, version).layout).overridden(
                _with_paths(parts, folder)
            ),
            self.output_parts,
            {**self.fields, **section.get("fields", dict, {})},
            self.extents if extents is None else read_as(whole_numbers(4, 1), "extents", extents),
            self.ls if ls is None else read_as(whole_numbers(1, 1), "ls", ls),
            self.stated.union(parts, section.get("outputs", dict, {}), Layout.names() if like else ()),
        ).with_outputs(_with_paths(section.get("outputs", dict, {}), folder))

    def shape_of(self, key: str, group: Group = SU3) -> Shape | None:
        """Return the native shape of an input, if the layout states it."""
        stated = self.fields.get(key)
        if stated is None:
            return None
        if isinstance(stated, list):
            if len(stated) < 6 or not all(type(length) is int and length > 0 for length in stated):
                raise ParameterError(f"the shape of {key} must be [..., t, z, y, x, i, j], not {stated}")
            return tuple(stated)
        if self.extents is None:
            raise ParameterError(f'{key} is stated by its kind, so "layout" needs "extents": [x, y, z, t]')
        return native_shape(named_kind(str(stated)), self.extents, self.ls, group)


def _with_paths(parts: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A manifest names the file of a site table relative to itself."""

    def is_file_name(name: str, value: Any) -> bool:
        is_table = name.strip().lower().replace("-", "_") == "site_table"
        return is_table and isinstance(value, str) and value.strip().lower() != "none"

    return {name: folder / value if is_file_name(name, value) else value for name, value in parts.items()}


def stated_parts(layout: Layout) -> dict[str, Any]:
    """Return the parts of a layout as a manifest states them, beside the file `SITE_TABLE_FILE` if there is one."""
    return vars(layout) | {"site_table": layout.site_table and SITE_TABLE_FILE}
