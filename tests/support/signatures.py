"""The arguments of exported functions, classes and methods, as text."""

import inspect

_MARKS = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
    inspect.Parameter.KEYWORD_ONLY: ":",
}


def signatures_of(module, names):
    """Map `module:name` and `module:Class.member` to their arguments, as in `(links, steps?, :boundary?)`.

    A question mark stands for a default, and a colon for a keyword-only argument.
    """
    found = {}
    for name in names:
        value = getattr(module, name)
        found[f"{module.__name__}:{name}"] = _arguments(value)
        is_ours = inspect.isclass(value) and value.__module__.startswith("refqcd")
        for member in dir(value) if is_ours and not issubclass(value, tuple | Exception) else ():
            if not member.startswith("_"):
                found[f"{module.__name__}:{name}.{member}"] = _arguments(getattr(value, member))
    return found


def _arguments(value):
    if not callable(value) or not getattr(value, "__module__", "").startswith("refqcd"):
        return ""
    try:
        parameters = inspect.signature(value).parameters.values()
    except ValueError:  # Exceptions that add nothing to Python's own.
        return ""
    return f"({', '.join(_MARKS.get(p.kind, '') + p.name + '?' * (p.default is not p.empty) for p in parameters)})"
