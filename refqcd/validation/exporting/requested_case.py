"""What `export` asks of someone's code, before it is written to files."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from refqcd_backends import Backend

from ...catalogue.convention_kernel import ConventionKernel, resolve_kernel
from ...conventions.arrangement import HostArray
from ...conventions.named import Convention
from ...conventions.translation import Outputs


@dataclass(frozen=True, eq=False)
class RequestedCase:
    """A case with its inputs. They have native axes, are in the convention's basis, and are lazy if large."""

    name: str
    family: str
    convention: Convention
    kernel: str
    params: Mapping[str, Any]
    inputs: tuple[tuple[str, HostArray], ...]
    """Each field with the name that its file should have."""
    outputs: tuple[str, ...] = ()
    """The outputs that are asked for. Empty means all."""
    stage_of: str | None = None
    stage: int = 0
    is_variant: bool = False
    """Whether it is one of many variants, and may be left out if the layout cannot hold its outputs."""

    @property
    def fields(self) -> list[HostArray]:
        return [field for _, field in self.inputs]

    def resolve(self) -> ConventionKernel:
        return resolve_kernel(self.convention, self.kernel, self.params, [field.shape for field in self.fields])

    def compute(self, backend: Backend) -> Outputs:
        """Return the outputs, or placeholders if the kernel has those: an export needs only their shapes."""
        kernel = self.resolve()
        if (conditions := kernel.entry.conditions) and conditions.placeholders:
            return kernel.translation.renamed(conditions.placeholders(kernel.call(self.fields, backend)))
        return kernel.compute(self.fields, backend)
