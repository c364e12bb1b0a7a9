"""Errors whose message is meant for the user."""


class RefqcdError(Exception):
    """A request or an input cannot be used. The message names the cause."""


class FieldError(RefqcdError, ValueError):
    """A field has the wrong shape, type or device for what was asked of it."""


class ParameterError(RefqcdError, ValueError):
    """A parameter is unknown, missing or out of its range."""


class BackendUnavailableError(RefqcdError):
    """A backend is unknown, or cannot run on this machine."""


class TraceError(RefqcdError, TypeError):
    """A kernel does something that cannot be fused or cut into blocks."""
