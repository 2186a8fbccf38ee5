"""The typed boundary between Python and the kernels.

Each subject has a `layout` module of records and a `calls` module of entry points. Both are declared with
annotations, which mypy checks callers against, and from which the C layouts and prototypes are derived.
"""

import ctypes
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar, cast, dataclass_transform

# A plain `int` is 64 bits wide, and so is a pointer.
Address = int
Int32 = Annotated[int, ctypes.c_int32]
Byte = Annotated[int, ctypes.c_uint8]

Layout = TypeVar("Layout", bound=ctypes.Structure)
Parameters = ParamSpec("Parameters")

# How many arguments each entry point was declared with. The compiler holds the kernels to these.
ARITIES: dict[str, int] = {}


def array_of(element: Any, length: int) -> Any:
    """For a field such as `rows: Annotated[Sequence[int], array_of(c_uint16, 10)]`."""
    return element * length


@dataclass_transform()
def record(layout: type[Layout]) -> type[Layout]:
    """Lay a structure out in the order of its annotations. A field that is not given starts as zero."""
    fields = []
    for name, kind in layout.__annotations__.items():
        if name in vars(layout):
            delattr(layout, name)
        fields.append((name, ctypes.c_int64 if kind is int else getattr(kind, "__metadata__", [kind])[0]))
    layout._fields_ = fields
    return layout


def entry(declared: Callable[Parameters, int]) -> Callable[Parameters, int]:
    """Bind a declaration to the kernel of that name, which runs without the GIL.

    A record or `bytes` is passed as its address, and None as 0.
    """
    kinds = [kind for name, kind in declared.__annotations__.items() if name != "return"]
    ARITIES[declared.__name__] = len(kinds)
    bound: Callable[..., int] | None = None

    def call(*arguments: object) -> int:
        nonlocal bound
        if bound is None:
            from tgrepd_engine.kernels.loader import address_of

            prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *map(_argument_type, kinds))
            bound = prototype(address_of(declared.__name__))
        return bound(*arguments)

    return cast(Callable[Parameters, int], call)


def _argument_type(kind: object) -> Any:
    is_record = isinstance(kind, type) and issubclass(kind, ctypes.Structure)
    return ctypes.POINTER(cast(Any, kind)) if is_record else ctypes.c_void_p


def address_of(data: bytes | bytearray) -> Address:
    """Valid for as long as the caller keeps `data` alive and the same size."""
    if isinstance(data, bytearray):
        return ctypes.addressof(ctypes.c_char.from_buffer(data))
    return ctypes.c_void_p.from_buffer(ctypes.c_char_p(data)).value or 0
