"""The base of objects that stand for a value which is not known while a kernel is traced."""

from typing import Any, ClassVar, NoReturn

from ..errors import TraceError


class RefusesOperators:
    """Raises `TraceError` for every operator and conversion, where Python would have a default answer."""

    refusal: ClassVar[str]
    __array_ufunc__ = None

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TraceError(self.refusal)

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __bool__ = _refuse
    __index__ = __int__ = __float__ = __complex__ = __str__ = __format__ = __array__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _refuse
    __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = _refuse
