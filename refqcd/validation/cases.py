"""Case folders: a manifest, its inputs, and one .npz file of outputs for each case."""

import fnmatch
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import Backend, FieldError, ParameterError

from ..conventions.parameters import not_among
from ..conventions.registry import translate
from ..conventions.translation import Outputs, Translation
from .catalogue import Entry, find_entry
from .catalogue.entry import Call
from .stored_arrays import CaseFolderError, npy_shape, read_npy, read_npz

FORMAT = 1
_LARGEST_MANIFEST_BYTES = 16 << 20
_FILE_NAME = re.compile(r"\w[\w.+=,@ -]{0,199}")
_TYPE_NAMES = {str: "text", list: "a list", dict: "an object", int: "a whole number"}


@dataclass(frozen=True)
class Case:
    """One entry of a manifest. `convention`, `kernel` and `params` decide what is computed; `name` never does."""

    name: str
    family: str
    convention: str
    kernel: str
    params: Mapping[str, Any]
    inputs: tuple[Path, ...]
    outputs: tuple[str, ...]
    folder: Path

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Say which case a bad parameter or field belongs to."""
        try:
            yield
        except (ParameterError, FieldError) as error:
            raise CaseFolderError(f"case {self.name} in {self.folder / 'manifest.json'}: {error}") from None

    def resolve(self) -> tuple[Entry, dict[str, Any], Translation]:
        """Find the kernel and its parameters, and check the inputs' shapes, without reading the inputs."""
        shapes = [npy_shape(path) for path in self.inputs]
        with self.naming_errors():
            translation = translate(self.convention, self.kernel, self.params, shapes)
            entry = find_entry(translation.kernel)
            params = entry.read(translation.params, shapes)
            entry.check_inputs(_chosen(shapes, translation), params)
        return entry, params, translation

    def call(self, backend: Backend, precision: str = "double") -> tuple[Call, Callable[[Outputs], Outputs]]:
        """Read the inputs. Return the call, and what turns its outputs into those of the case's convention."""
        entry, params, translation = self.resolve()
        inputs = tuple(read_npy(path).astype(np.complex128, copy=False) for path in _chosen(self.inputs, translation))
        return Call(entry, inputs, params, backend, precision), translation.outputs

    def compute(self, backend: Backend) -> Outputs:
        """Compute the outputs that the case lists, or all if it lists none, in double precision."""
        call, convert = self.call(backend)
        with self.naming_errors():
            outputs = convert(call.run())
            for name in self.outputs:
                if name not in outputs:
                    raise not_among("output", name, outputs)
        return {name: outputs[name] for name in self.outputs or outputs}

    def stored_outputs(self) -> Outputs:
        """Read the outputs that the folder holds for this case."""
        path = self.folder / f"{self.name}.npz"
        stored = read_npz(path)
        missing = [name for name in self.outputs if name not in stored]
        if missing or not stored:
            raise CaseFolderError(f"{path} lacks the output {', '.join(missing)}; it holds {list(stored)}")
        return {name: stored[name] for name in self.outputs or stored}


def _chosen(inputs: Sequence[Any], translation: Translation) -> list[Any]:
    return list(inputs) if translation.inputs is None else [inputs[number] for number in translation.inputs]


def is_selected(patterns: Sequence[str], *names: str) -> bool:
    """Say whether any glob matches any name, whatever the letter case. No globs select everything."""
    return not patterns or any(fnmatch.fnmatchcase(n.lower(), p.strip().lower()) for p in patterns for n in names)


def read_cases(folder: Path) -> list[Case]:
    """Read a folder's manifest."""
    path = folder / "manifest.json"
    manifest = _read_manifest(path)
    if _entry(manifest, "format", int, str(path)) != FORMAT:
        raise CaseFolderError(f"{path} has format {manifest['format']}, and this refqcd reads format {FORMAT}")
    convention = _entry(manifest, "convention", str, str(path))
    inputs = folder / _entry(manifest, "inputs", str, str(path), ".")
    cases = []
    for name, case in _entry(manifest, "cases", dict, str(path)).items():
        where = f"case {name!r} in {path}"
        keys, outputs = (_entry(case, key, list, where, []) for key in ("inputs", "outputs"))
        for word in (name, *keys, *outputs):
            if not isinstance(word, str) or not _FILE_NAME.fullmatch(word):
                raise CaseFolderError(
                    f"{where}: {word!r} cannot name a file; use letters, digits and _ . - with no folder"
                )
        kernel, params = _entry(case, "kernel", str, where), _entry(case, "params", dict, where, {})
        paths = tuple(inputs / f"{key}.npy" for key in keys)
        family = _entry(case, "family", str, where, "")
        cases.append(Case(name, family, convention, kernel, params, paths, tuple(outputs), folder))
    return cases


def _read_manifest(path: Path) -> Any:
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


def _entry(holder: Any, key: str, kind: type, where: str, default: Any = None) -> Any:
    if not isinstance(holder, dict):
        raise CaseFolderError(f"{where} must be a JSON object")
    value = holder.get(key, default)
    if not isinstance(value, kind):
        found = f"not {value!r}" if key in holder else "but it is missing"
        raise CaseFolderError(f'{where}: "{key}" must be {_TYPE_NAMES[kind]}, {found}')
    return value
