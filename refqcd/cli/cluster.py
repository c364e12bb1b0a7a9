"""The options --scheduler, --workers and --chunks, which every command with --backend gets."""

import asyncio
import functools
import inspect
import logging
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Annotated, Any

import typer

from refqcd_backends import DEFAULT_CHUNKS, BackendUnavailableError, ParameterError, get_backend, setting, thread_count

_SECONDS_TO_CONNECT = 4


def _option(name: str, kind: Any, metavar: str, description: str, **limits: Any) -> inspect.Parameter:
    option = typer.Option(f"--{name}", metavar=metavar, help=description, rich_help_panel="Dask", **limits)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


_OPTIONS = (
    _option("scheduler", str | None, "ADDRESS", "Use the workers of a running scheduler."),
    _option("workers", int | None, "N", "Start N worker processes on this machine. By default, threads.", min=1),
    _option("chunks", str | None, "LENGTHS", "Chunk lengths: four, for x, y, z and t, or some, as in t=24,z=12."),
)


def with_cluster_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command Dask's options, if it has a `backend`."""
    signature = inspect.signature(command, eval_str=True)
    if "backend" not in signature.parameters:
        return command

    @functools.wraps(command)
    def run(*, scheduler: str | None, workers: int | None, chunks: str | None, **options: Any) -> None:
        if (scheduler, workers, chunks) != (None, None, None):
            _check_backends(options["backend"])
        with setting(DEFAULT_CHUNKS, None if chunks is None else parse_chunks(chunks)), cluster(scheduler, workers):
            command(**options)

    parameters = [*signature.parameters.values(), *_OPTIONS]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _check_backends(named: str | list[str] | None) -> None:
    names = [named] if isinstance(named, str) else named
    if names and not any(get_backend(name).blocked for name in names):
        raise ParameterError(
            f"--scheduler, --workers and --chunks are for Dask, which {' and '.join(names)} does not use; "
            "give --backend dask-fused, dask or dask-cupy"
        )


def parse_chunks(text: str) -> tuple[int | None, ...]:
    """Read "24,24,12,6", "24x24x12x6" or "z=12,t=6" as chunk lengths along x, y, z and t."""
    word, length = re.sub(r"\s*=\s*", "=", text.strip().lower()), "([1-9][0-9]{0,8})"
    if four := re.fullmatch("[x×., ]+".join([length] * 4), word):
        return tuple(map(int, four.groups()))
    parts = [re.fullmatch(f"([xyzt])={length}", part) for part in re.split("[, ]+", word)]
    lengths = {part[1]: int(part[2]) for part in parts if part}
    if len(lengths) != len(parts):
        raise ParameterError(
            f"--chunks takes positive lengths: four, as in 24,24,12,6 for x, y, z and t, or some, as in z=12,t=6; "
            f"not {text!r}"
        )
    return tuple(map(lengths.get, "xyzt"))


@contextmanager
def cluster(scheduler: str | None = None, workers: int | None = None, **local: Any) -> Iterator[Any]:
    """Make a running scheduler, or new local workers, current for a `with` block. With neither, do nothing.

    It yields the client. `local` goes to `LocalCluster`.
    """
    if scheduler is None and workers is None:
        yield None
        return
    if scheduler is not None and workers is not None:
        raise ParameterError("give either --scheduler, to use running workers, or --workers, to start new ones")
    from distributed import KilledWorker

    with ExitStack() as stack:
        client = _start(workers, local, stack) if workers else _connect(str(scheduler).strip(), stack)
        try:
            yield client
        except KilledWorker as error:
            raise BackendUnavailableError(
                f"workers died {error.allowed_failures + 1} times on one task, most likely for want of memory; "
                "give smaller --chunks"
            ) from None
        except CancelledError as error:
            raise BackendUnavailableError(f"the cluster was lost, or has cancelled the work: {error}") from None


def _start(workers: int, local: dict[str, Any], stack: ExitStack) -> Any:
    import dask
    from distributed import Client, LocalCluster

    # A stolen task drags whole chunks to the thief, where else only halos would travel.
    stack.enter_context(dask.config.set({"distributed.scheduler.work-stealing": False}))
    started = LocalCluster(
        n_workers=workers,
        threads_per_worker=max(1, thread_count() // workers),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",  # Even with no dashboard, a scheduler answers health checks there.
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
        **local,
    )
    return stack.enter_context(Client(stack.enter_context(started)))


async def _greet(address: str) -> None:
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        if (kind := (await server.identity())["type"]) != "Scheduler":
            raise ValueError(f"a {kind} is there")


def _connect(address: str, stack: ExitStack) -> Any:
    from distributed import Client

    try:
        # A client by itself waits for ever on a port that accepts a connection and then says nothing.
        asyncio.run(asyncio.wait_for(_greet(address), _SECONDS_TO_CONNECT))
        client = stack.enter_context(Client(address, timeout=_SECONDS_TO_CONNECT))
    except (OSError, ValueError) as error:
        raise BackendUnavailableError(
            f"no Dask scheduler answers at {address!r} ({str(error) or 'timed out'}); check that it runs, and that "
            "the address has the form tcp://HOST:PORT"
        ) from None
    if not client.nthreads():
        print(f"refqcd: the scheduler at {address} has no workers yet; waiting for one", file=sys.stderr)
        client.wait_for_workers(1)
    return client
