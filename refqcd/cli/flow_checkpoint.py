"""The folder of `refqcd flow --checkpoint`, from which the same command continues after it was stopped.

It holds `flow.json`, with the settings and the rows so far, and `links-STEP.npy`. New links get a new name, and
`flow.json` is replaced after them, so a kill at any moment leaves a pair that belongs together.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from refqcd_backends import Array, Backend, ParameterError, RefqcdError, persist

from ..files import check_output_folder, real_path, replacing
from ..io import read_gauge, write_gauge
from .outputs import Row

_STATE = "flow.json"


@dataclass
class Checkpoint:
    """A flow after `number` steps. `outputs` are the tables and plots that it writes, and may write again."""

    folder: Path
    settings: Row
    number: int = 0
    rows: list[Row] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)

    @classmethod
    def open(cls, folder: Path, source: Path, settings: Row) -> Self:
        """Read the folder's state, or begin a new one. Refuse the state of another flow.

        A setting of None may be absent there, as in the checkpoints of earlier releases.
        """
        check_output_folder(folder)
        with source.open("rb") as file:
            settings = {"gauge file's SHA-256": hashlib.file_digest(file, "sha256").hexdigest(), **settings}
        if not (folder / _STATE).exists():
            if folder.exists() and any(path.suffix != ".partial" for path in folder.iterdir()):
                raise RefqcdError(f"{folder} holds other files and no {_STATE}; give --checkpoint a new folder")
            return cls(folder, settings)
        try:
            state = json.loads((folder / _STATE).read_bytes())
            saved = {name: state["settings"][name] for name in settings if name in state["settings"] or settings[name]}
            rows: list[Row] = [{name: float(value) for name, value in row.items()} for row in state["rows"]]
            found = cls(folder, settings, int(state["number"]), rows, list(map(Path, state["outputs"])))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RefqcdError(f"{folder / _STATE} is damaged, or is not a flow's checkpoint: {error!r}") from None
        for name, value in settings.items():
            if saved.get(name) != value:
                raise ParameterError(
                    f"{folder} is the checkpoint of another flow: its {name} is {saved.get(name)}, and not {value}"
                )
        return found

    def check_apart(self, outputs: Iterable[Path | None]) -> None:
        """Refuse outputs that the checkpoint would replace, or that would replace it."""
        folder = real_path(self.folder)
        for path in map(real_path, filter(None, outputs)):
            if path == folder or (path.parent == folder and (path.name == _STATE or path.match("links-*.npy"))):
                raise RefqcdError(f"{path} belongs to the checkpoint; give the output another name")

    def claim(self, outputs: Iterable[Path | None]) -> None:
        """Record the files that this run is about to write."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.outputs = sorted({*self.outputs, *(real_path(path) for path in outputs if path)})
        self._write_state()

    def links(self, backend: Backend) -> Array:
        """Read the saved links into memory, since the next `save` removes their file."""
        return persist(read_gauge(self._links_path(), backend=backend))[0]

    def save(self, number: int, links: Array, rows: Sequence[Row]) -> None:
        """Keep the links after `number` steps, in double precision, with the rows up to them."""
        if number == self.number:
            return
        earlier = self._links_path()
        self.number, self.rows = number, list(rows)
        write_gauge(self._links_path(), links, overwrite=True)
        _sync(self._links_path())
        self._write_state()
        for path in (earlier, *self.folder.glob(".*.partial")):  # A kill during a write leaves a partial file.
            path.unlink(missing_ok=True)

    def _links_path(self) -> Path:
        return self.folder / f"links-{self.number}.npy"

    def _write_state(self) -> None:
        outputs = list(map(str, self.outputs))
        state = {"format": 1, "settings": self.settings, "number": self.number, "outputs": outputs, "rows": self.rows}
        with replacing(self.folder / _STATE) as temporary:
            temporary.write_text(json.dumps(state), encoding="ascii")
            _sync(temporary)


def _sync(path: Path) -> None:
    """A node that crashes must not lose the new checkpoint after the old one is gone."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
