"""Case folders: a manifest, its inputs, and the outputs of each case."""

import fnmatch
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from refqcd_backends import BACKENDS, Backend, FieldError, ParameterError, held_by, lazy_or_numpy

from ...catalogue import CATALOGUE
from ...catalogue.convention_kernel import ConventionKernel, resolve_kernel
from ...catalogue.groups import group_of, split_group
from ...catalogue.input_membership import check_membership
from ...conventions.arrangement import HostArray, Shape
from ...conventions.conversion import is_shaped_as_links
from ...conventions.format_1 import convention_in_format
from ...conventions.formulas import Formulas
from ...conventions.layout import Layout
from ...conventions.named import Convention
from ...conventions.registry import find_kernel, own_output_parts
from ...conventions.translation import Outputs
from ...lattice.groups import Group
from ...lattice.kinds import ANY_FIELD, DENSITY, LINKS, SPINOR
from ...parameters import is_selected, not_among, one_of, read_as
from ..comparison.precisions import PRECISIONS, coarsest_precision
from ..comparison.tolerances import check_tolerance
from ..sampling.windowed_kernel import WindowedKernel, check_sampled_group
from .capacity import holder_of
from .manifest import FORMAT, Section, Storage, load_manifest
from .sample_files import SAMPLED_FORMAT, SUMS, SampleFiles, Sampling
from .stored_arrays import CaseFolderError, open_npy, read_npz
from .stored_fields import Files, StoredArray

_FILE_NAME = re.compile(r"\w[\w.+=,@ -]{0,199}")
PRECISION = one_of(None, *PRECISIONS, float64="double", float32="single", float16="half")
_SHARED_KEYS = ("layout", "formulas", "precision", "tolerance")
_MANIFEST_KEYS = ("format", "convention", "inputs", "cases", *_SHARED_KEYS)
_CASE_KEYS = ("kernel", "family", "inputs", "params", "outputs", "stage_of", "stage", *_SHARED_KEYS)


@contextmanager
def naming_errors(where: str) -> Iterator[None]:
    """Say where a bad parameter or field was found."""
    try:
        yield
    except (ParameterError, FieldError) as error:
        raise CaseFolderError(f"{where}: {error}") from None


@dataclass(frozen=True)
class Case:
    """One entry of a manifest. `convention`, `kernel` and `params` decide what is computed; `name` never does."""

    name: str
    family: str
    convention: str
    kernel: str
    params: Mapping[str, Any]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    folder: Path
    input_folder: Path
    formulas: Formulas
    storage: Storage
    precision: str | None = None
    tolerance: float | None = None
    stage_of: str | None = None
    stage: int = 0
    gauge: HostArray | None = field(default=None, compare=False, repr=False)
    """Links that take the place of the stored ones."""
    sampling: Sampling | None = None
    """If it is set, the inputs are generated, and the outputs are samples."""

    def naming_errors(self) -> AbstractContextManager[None]:
        """Return a context that says which case a bad parameter or field belongs to."""
        return naming_errors(f"case {self.name} in {self.folder / 'manifest.json'}")

    @property
    def _input_files(self) -> Files:
        return Files(self.input_folder, "", self.storage.inputs)

    @property
    def _stated_group(self) -> Group:
        return group_of((), (), split_group(self.params)[0])

    def _stored_shape(self, key: str) -> Shape:
        if (shape := self.storage.shape_of(key, self._stated_group)) is not None:
            return shape
        layout = self.storage.inputs
        is_split = layout.rank_count > 1 and not self._input_files.has(key)
        if layout.files == "raw" or not layout.has_native_axes or is_split:
            raise ParameterError(
                f'the files of {key} do not tell its shape; add "extents": [x, y, z, t] and "fields": '
                f'{{"{key}": KIND}} to "layout", where KIND is "links", "spinor", "staggered" or, with "ls", "spinor5"'
            )
        if not self._input_files.has(key):
            raise self._input_files.missing(key)
        numbers = open_npy(self._input_files.path(key))
        return numbers.shape[:-1] if numbers.dtype.kind != "c" and numbers.shape[-1:] == (2,) else numbers.shape

    def _is_replaced_by_gauge(self, number: int) -> bool:
        """Links always come first, and their file need not exist."""
        if self.gauge is None or number > 0:
            return False
        key = self.inputs[0]
        is_known = key in self.storage.fields or self._input_files.has_any_rank(key)
        if not is_known:
            return True
        shape, (name, is_own) = self._stored_shape(key), find_kernel(self.convention, self.kernel, CATALOGUE)
        takes_spinor = not is_own and not any(kind.is_on_links for kind in CATALOGUE[name].inputs.values())
        return is_shaped_as_links(shape) and not (takes_spinor and shape[-2] == SPINOR.internal[0])

    @property
    def takes_gauge(self) -> bool:
        return bool(self.inputs) and self._is_replaced_by_gauge(0)

    def input_shapes(self) -> list[Shape]:
        """Return the native shapes of the inputs, without reading them."""
        with self.naming_errors():
            return [
                self.gauge.shape
                if self.gauge is not None and self._is_replaced_by_gauge(number)
                else self._stored_shape(key)
                for number, key in enumerate(self.inputs)
            ]

    def resolve(self, params: Mapping[str, Any] | None = None) -> ConventionKernel:
        """Find the kernel for the case's parameters, or for others, and check the inputs' shapes."""
        convention, own = Convention(self.convention, self.formulas), self.params if params is None else params
        with self.naming_errors():
            if files := self.sample_files():
                return files.kernel.kernel
            return resolve_kernel(convention, self.kernel, own, self.input_shapes())

    def sample_files(self) -> SampleFiles | None:
        """Return the files of a sampled case, with its kernel on generated inputs."""
        if self.sampling is None:
            return None
        if self.gauge is not None:
            raise ParameterError("its inputs are generated, so no gauge field can take their place")
        links = list(filter(is_shaped_as_links, self.input_shapes()))
        check_sampled_group(group_of([LINKS], links, split_group(self.params)[0]))
        written = {part: getattr(self.storage.outputs, part) for part in ("ranks", "rank_order", "byte_order")}
        convention = Convention(self.convention, self.formulas, self.storage.inputs.overridden(written))
        kernel = WindowedKernel(convention, self.kernel, self.params, tuple(self.input_shapes()), self.sampling.seed)
        return SampleFiles(self.folder, self.name, self.sampling, kernel)

    def holder(self) -> Backend:
        """Choose what holds the case's fields: NumPy if they are small, and else Dask, slab by slab."""
        kernel = self.resolve()
        return BACKENDS["numpy"] if self.sampling else holder_of([kernel.entry], kernel.shapes)

    def expected_outputs(self) -> list[StoredArray]:
        """Describe those fields among the outputs whose shapes are known without computing them."""
        kernel, outputs = self.resolve(), {}
        entry, named = kernel.entry, kernel.translation.outputs
        if entry.execution != "kernels" or self.sampling or not kernel.shapes:
            return []
        # A kernel that declares outputs by a glob, or several of any kind, may give only some of them.
        is_open = len(entry.outputs) > 1 and ANY_FIELD in entry.outputs.values()
        certain = [] if is_open else [name for name in entry.outputs if name.isidentifier()]
        extents, shapes = kernel.shapes[0][-6:-2], dict(zip(kernel.input_kinds, kernel.shapes, strict=True))
        for name in self.outputs or named or certain:
            is_known = name in named if named else any(fnmatch.fnmatchcase(name, glob) for glob in entry.outputs)
            if is_known and (kind := kernel.output_kind(name)).is_field:
                shape = extents if kind == DENSITY else shapes.get(kind) or kind.shape(extents[::-1], 1, entry.group)
                outputs[name] = np.broadcast_to(0.0 if kind == DENSITY or kind.is_real_in(entry.group) else 0j, shape)
        return output_arrays(self.storage.outputs, kernel, outputs)

    def read_inputs(
        self, kernel: ConventionKernel, holder: Backend = BACKENDS["numpy"]
    ) -> tuple[list[HostArray], list[str | None]]:
        """Return the inputs with native axes in the convention's basis, and the types in which they were stored."""
        if self.sampling is not None:
            raise ParameterError("it is sampled, and has no whole fields; only `evaluate` and `check` take it")
        fields, types = [], []
        described = zip(self.inputs, kernel.input_kinds, kernel.shapes, kernel.input_parities, strict=True)
        for number, (key, kind, shape, parity) in enumerate(described):
            if self.gauge is not None and self._is_replaced_by_gauge(number):
                fields.append(held_by(holder, self.gauge))
                continue
            stored = StoredArray(
                self.storage.inputs, key, kind, shape, kernel.stored_type(kind), parity, kernel.five_dimensional
            )
            array, stored_type = stored.decode(self._input_files, holder, must_be_finite=True)
            fields.append(array)
            types.append(stored_type)
        precisions = {coarsest_precision(*types), self.precision} - {"double", None}
        with self.naming_errors():
            farthest = max((PRECISIONS[str(name)].ceiling for name in precisions), default=None)
            check_membership(kernel, self.inputs, fields, farthest)
        return fields, types

    def compute(self, backend: Backend) -> Outputs:
        """Compute the case's outputs in double precision, with native axes in the convention's basis."""
        with self.naming_errors():
            kernel = self.resolve()
            return listed(self.outputs, kernel.compute(self.read_inputs(kernel, self.holder())[0], backend))

    def output_files(self) -> list[Path]:
        """List the files in the folder that hold outputs of this case."""
        return output_files(self.folder, self.name, self.outputs)

    def stored_outputs(self) -> Outputs:
        """Read the outputs of a case without a layout as they are."""
        path = self.folder / f"{self.name}.npz"
        stored = read_npz(path)
        missing = [name for name in self.outputs if name not in stored]
        if missing or not stored:
            raise CaseFolderError(f"{path} lacks the output {', '.join(missing)}; it holds {list(stored)}")
        return {name: stored[name] for name in self.outputs or stored}

    def native_outputs(self, kernel: ConventionKernel, like: Outputs) -> Outputs:
        """Read the outputs into refqcd's axes and frame. `like` tells the shapes of those that a layout stores."""
        layout = self.storage.outputs
        if layout == Layout() and not kernel.translation.with_one_index:
            stored = self.stored_outputs()
        else:
            files = Files.of_outputs(self.folder, self.name, layout)
            stored = {
                one.name: one.decode(files)[0] for one in output_arrays(layout, kernel, listed(self.outputs, like))
            }
        return {
            n: kernel.frame.to_native(out, kernel.output_kind(n)) if n in like else out for n, out in stored.items()
        }


def output_files(folder: Path, case: str, outputs: Sequence[str]) -> list[Path]:
    """List the files that hold some outputs of a case, or any of them, in any format."""
    stems = [f"{case}.{name}{rest}" for name in outputs for rest in ("", ".rank*", ".norm", SUMS)] or [f"{case}.*"]
    patterns = [f"{case}.npz", *(f"{stem}.{ending}" for stem in stems for ending in ("npy", "bin"))]
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def listed_names(names: Sequence[str], outputs: Mapping[str, Any]) -> list[str]:
    """Name the outputs that a case lists, or all if it lists none."""
    for name in names:
        if name not in outputs:
            raise not_among("output", name, outputs)
    return list(names or outputs)


def listed(names: Sequence[str], outputs: Outputs) -> Outputs:
    """Keep the outputs that a case lists."""
    return {name: lazy_or_numpy(outputs[name]) for name in listed_names(names, outputs)}


def output_arrays(layout: Layout, kernel: ConventionKernel, outputs: Outputs) -> list[StoredArray]:
    """Describe how a layout stores outputs like these."""
    where, joined = (kernel.parity, kernel.five_dimensional), kernel.translation.with_one_index
    return [
        StoredArray(layout, name, kernel.output_kind(name), out.shape, out.dtype, *where, name in joined)
        for name, out in outputs.items()
    ]


def selected_cases(folder: Path, only: Sequence[str]) -> list[Case]:
    """Read the cases that globs on family or name select, with their stages. Selecting none is an error."""
    only, cases = [only] if isinstance(only, str) else only, read_cases(folder)
    chosen = [case for case in cases if is_selected(only, case.family, case.name, case.stage_of or case.name)]
    if not chosen:
        families = ", ".join(dict.fromkeys(case.family for case in cases if case.family))
        problem = f"selected by {', '.join(only)}; its families are: {families}" if cases else "listed in its manifest"
        raise CaseFolderError(f"no case of {folder} is {problem}")
    return chosen


def read_cases(folder: Path) -> list[Case]:
    """Read a folder's manifest."""
    path = folder / "manifest.json"
    manifest = Section(load_manifest(path), str(path))
    if (version := manifest.get("format", int, FORMAT)) not in range(1, SAMPLED_FORMAT + 1):
        raise CaseFolderError(f"{path} has format {version}, and this refqcd reads the formats up to {SAMPLED_FORMAT}")
    parameters = {name.lower() for entry in CATALOGUE.values() for name in entry.parameters}
    parameters |= {"action", "kappa", "matpc", "t_boundary", "boundary_phases"}
    homes = dict.fromkeys(parameters, 'a case\'s "params"') | dict.fromkeys(["extents", "ls", "fields"], '"layout"')
    manifest.check_keys(_MANIFEST_KEYS, homes | dict.fromkeys(_CASE_KEYS, "a case"))
    manifest.get("format", int)  # If it is missing because it is misspelt, that has been said by now.
    with naming_errors(str(path)):
        convention = convention_in_format(manifest.get("convention", str), version)
        inputs = folder / manifest.get("inputs", str, ".")
        blank = Case("", "", convention.name, "", {}, (), (), folder, inputs, convention.formulas, Storage())
        shared = _with_shared_keys(blank, manifest, version)
    cases = []
    for name, stated in manifest.get("cases", dict).items():
        section = Section(stated, f"case {name!r} in {path}")
        keys = (*_CASE_KEYS, "sampled") if version == SAMPLED_FORMAT else _CASE_KEYS
        section.check_keys(keys, homes | dict.fromkeys(_MANIFEST_KEYS, "the manifest's outermost object"))
        with naming_errors(section.where):
            cases.append(_read_case(name, section, shared, version))
    names = {case.name for case in cases}
    for case in cases:
        if case.stage_of is not None and case.stage_of not in names:
            raise CaseFolderError(f'case {case.name!r} in {path}: "stage_of" is {case.stage_of!r}, which is no case')
    return cases


def _with_shared_keys(case: Case, section: Section, version: int) -> Case:
    """Add the keys that the manifest may state for all cases, and a case for itself."""
    tolerance = section.get("tolerance", float, case.tolerance)
    check_tolerance(tolerance)
    return replace(
        case,
        formulas=case.formulas.overridden(section.get("formulas", dict, {})),
        storage=case.storage.updated(section, case.folder, version),
        precision=read_as(PRECISION, "precision", section.get("precision", str, case.precision)),
        tolerance=tolerance,
    )


def _read_case(name: str, section: Section, shared: Case, version: int) -> Case:
    keys, outputs = (section.get(key, list, []) for key in ("inputs", "outputs"))
    for word in (name, *keys, *outputs):
        if not isinstance(word, str) or not _FILE_NAME.fullmatch(word):
            raise ParameterError(f"{word!r} cannot name a file; use letters, digits and _ . - with no folder")
    case, params = _with_shared_keys(shared, section, version), dict(section.get("params", dict, {}))
    usual = own_output_parts(case.convention, section.get("kernel", str))
    return replace(
        case,
        storage=case.storage.with_outputs({part: usual[part] for part in usual.keys() - case.storage.stated}),
        name=name,
        family=section.get("family", str, ""),
        kernel=section.get("kernel", str),
        precision=read_as(PRECISION, "precision", params.pop("precision", case.precision)),
        params=params,
        inputs=tuple(keys),
        outputs=tuple(outputs),
        stage_of=section.get("stage_of", str, None),
        stage=section.get("stage", int, 0),
        sampling=Sampling.of(section) if version == SAMPLED_FORMAT else None,
    )
