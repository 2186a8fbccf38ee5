"""What the kernels are written with: raw memory, vector compares and the C library.

Kernels allocate nothing and raise nothing, so their machine code runs without Numba or the GIL.
"""

import ctypes
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tgrepd_engine.kernels import layout
from tgrepd_engine.kernels.index.layout import ROW_BITS
from tgrepd_platform.file_constants import ERRNO_FUNCTION

Function = TypeVar("Function", bound=Callable[..., Any])
# A record of one of `layout`'s structures.
Record = Any

OPTIONS = {"error_model": "numpy", "_nrt": False}
ENTRY_POINTS: list[Callable[..., int]] = []
LANES, NEON_LANES = 64, 16
BYTE, WORD = ir.IntType(8), ir.IntType(64)
VECTOR = ir.VectorType(BYTE, LANES)


def kernel(function: Function) -> Function:
    """A function that other kernels call. It gets every integer in 64 bits."""
    compiled: Any = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)
    # Left alone, Numba compiles it again for each constant and each narrower integer that it is called with.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: resolve(tuple(map(_widened, kinds)), named)
    return cast(Function, compiled)


def _widened(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def entry_point(function: Function) -> Function:
    """A kernel that Python calls. It takes and returns 64-bit integers."""
    ENTRY_POINTS.append(function)
    return function


def operation(result: Any, arity: int) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel-side function of one to four integers out of a function that emits LLVM for it."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = emit(builder, *arguments)
            returned = context.get_value_type(result)
            return builder.inttoptr(value, returned) if isinstance(returned, ir.PointerType) else value

        typed = result(*[types.int64] * arity), generate
        typers = (
            lambda context, a: typed,
            lambda context, a, b: typed,
            lambda context, a, b, c: typed,
            lambda context, a, b, c, d: typed,
        )
        return intrinsic(typers[arity - 1])

    return define


def _pointer(element: Any) -> Any:
    return operation(types.CPointer(element), 1)(lambda builder, address: address)


def records_of(structure: type[ctypes.Structure]) -> Any:
    """`at(address, index)` is that element of an array of the structure, by reference."""
    size = WORD(ctypes.sizeof(structure))
    return operation(numba.from_dtype(np.dtype(structure)), 2)(
        lambda builder, address, index: builder.add(address, builder.mul(index, size))
    )


bytes_at = _pointer(types.uint8)
shorts_at = _pointer(types.uint16)
ints_at = _pointer(types.int32)
words_at = _pointer(types.int64)
scratch_at = records_of(layout.Scratch)

count_bits = operation(types.int64, 1)(lambda builder, bits: builder.ctpop(bits))
lowest_bit = operation(types.int64, 1)(lambda builder, bits: builder.cttz(bits, cgutils.false_bit))
leading_zeros = operation(types.int64, 1)(lambda builder, bits: builder.ctlz(bits, cgutils.false_bit))


def _load(builder: Any, address: Any, kind: Any) -> Any:
    return builder.load(builder.inttoptr(address, kind.as_pointer()), align=1)


@operation(types.int64, 2)
def copy_lanes(builder: Any, target: Any, source: Any) -> Any:
    lanes = _load(builder, source, VECTOR)
    builder.store(lanes, builder.inttoptr(target, VECTOR.as_pointer()), align=1)
    return target


def _splat(builder: Any, value: Any, kind: Any = VECTOR) -> Any:
    first = builder.insert_element(kind(ir.Undefined), builder.trunc(value, kind.element), WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.count)(None))


def _within(builder: Any, address: Any, fold: Any, low: Any, span: Any) -> Any:
    folded = builder.or_(_load(builder, address, VECTOR), _splat(builder, fold))
    above = builder.sub(folded, _splat(builder, low))
    return builder.icmp_unsigned("<=", above, _splat(builder, span))


@operation(types.int64, 4)
def lanes_within(builder: Any, address: Any, fold: Any, low: Any, span: Any) -> Any:
    """A bit for each of the 64 bytes at `address` that, ORed with `fold`, is within `span` above `low`.

    Counting goes on from 255 to 0.
    """
    return builder.bitcast(_within(builder, address, fold, low, span), WORD)


def _passing(builder: Any, address: Any, probes: Any) -> Any:
    tests = []
    for probe in probes:
        offset, *test = (builder.and_(builder.lshr(probe, WORD(8 * at)), WORD(0xFF)) for at in range(4))
        tests.append(_within(builder, builder.add(address, offset), *test))
    return reduce(builder.and_, tests)


@operation(types.int64, 4)
def lanes_passing(builder: Any, address: Any, *probes: Any) -> Any:
    """A bit for each of the 64 places from `address` on that passes three probes.

    A probe is four bytes, lowest first: an offset from the place, and `lanes_within`'s fold, low and span.
    """
    passing = _passing(builder, address, probes)
    if not builder.module.triple.startswith(("arm64", "aarch64")):
        return builder.bitcast(passing, WORD)
    # NEON tells cheaply whether any lane passed, but not which, so the mask waits for that test. The fence
    # has the lanes compared again, since LLVM would carry them across the branch one by one.
    numbers = ir.VectorType(ir.IntType(32), NEON_LANES)
    quarters = [
        builder.shuffle_vector(passing, passing, numbers(list(range(at, at + NEON_LANES))))
        for at in range(0, LANES, NEON_LANES)
    ]
    any_passing = builder.bitcast(reduce(builder.or_, quarters), ir.IntType(NEON_LANES))
    mask = cgutils.alloca_once_value(builder, WORD(0))
    with builder.if_then(cgutils.is_true(builder, any_passing)):
        builder.fence("seq_cst", "singlethread")
        builder.store(builder.bitcast(_passing(builder, address, probes), WORD), mask)
    return builder.load(mask)


HASH_LANES = 16


@operation(types.int64, 4)
def hash_grams(builder: Any, address: Any, target: Any, fold: Any, multiplier: Any) -> Any:
    """Store, in 16 bits each, the rows of 16 trigrams from `address` on, then of as many four-grams.

    This is `signature.row_of`, many at a time.
    """
    narrow, wide = ir.VectorType(BYTE, HASH_LANES), ir.VectorType(ir.IntType(32), HASH_LANES)
    shorts = ir.VectorType(ir.IntType(16), HASH_LANES)
    gram = wide(None)
    for place in range(4):
        loaded = _load(builder, builder.add(address, WORD(place)), narrow)
        folded = builder.zext(builder.or_(loaded, _splat(builder, fold, narrow)), wide)
        gram = builder.or_(gram, builder.shl(folded, _splat(builder, WORD(8 * place), wide)))
        if place >= 2:
            product = builder.mul(gram, _splat(builder, multiplier, wide))
            rows = builder.lshr(product, _splat(builder, WORD(32 - ROW_BITS), wide))
            where = builder.add(target, WORD(2 * HASH_LANES * (place - 2)))
            builder.store(builder.trunc(rows, shorts), builder.inttoptr(where, shorts.as_pointer()), align=1)
    return target


@operation(types.int64, 1)
def _prefetch_line(builder: Any, address: Any) -> Any:
    number, pointer = ir.IntType(32), BYTE.as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    # For reading, to be kept close, as data.
    builder.call(function, [builder.inttoptr(address, pointer), number(0), number(3), number(1)])
    return address


@operation(types.int64, 2)
def call_back(builder: Any, function: Any, argument: Any) -> Any:
    """Call the C function at an address, which takes and returns a 64-bit integer."""
    return builder.call(builder.inttoptr(function, ir.FunctionType(WORD, [WORD]).as_pointer()), [argument])


def _c_function(name: str, result: Any, *arguments: Any) -> Any:
    return types.ExternalFunction(name, result(*arguments))


int32, int64 = types.int32, types.int64
c_open = _c_function("open", int32, int64, int32)
openat = _c_function("openat", int32, int32, int64, int32)
system_call = _c_function("syscall", int64, int64, int64, int64, int64, int64)
errno_address = _c_function(ERRNO_FUNCTION, int64)
c_close = _c_function("close", int32, int32)
pread = _c_function("pread", int64, int32, int64, int64, int64)
statx = _c_function("statx", int32, int32, int64, int32, int32, int64)
fstat = _c_function("fstat", int32, int32, int64)
fstatat = _c_function("fstatat", int32, int32, int64, int64, int32)
memmove = _c_function("memmove", int64, int64, int64, int64)
memset = _c_function("memset", int64, int64, int32, int64)
memcmp = _c_function("memcmp", int32, int64, int64, int64)
memchr = _c_function("memchr", int64, int64, int32, int64)
lz4_pack = _c_function("LZ4_compress_default", int32, int64, int64, int32, int32)
lz4_unpack = _c_function("LZ4_decompress_safe", int32, int64, int64, int32, int32)


@kernel
def prefetch(address: int, length: int) -> None:
    for at in range(0, length, LANES):
        _prefetch_line(address + at)


@kernel
def lanes_equal(address: int, byte: int) -> int:
    bits: int = lanes_within(address, 0, byte, 0)
    return bits


@kernel
def first_lanes(count: int) -> int:
    """A mask of the lowest `count` bits."""
    return -1 if count >= LANES else (1 << count) - 1


@kernel
def has_byte_within(text: int, length: int, low: int, high: int) -> bool:
    whole = length & -LANES
    found: int = lanes_within(text + whole, 0, low, high - low) & first_lanes(length - whole)
    for at in range(0, whole, LANES):
        found |= lanes_within(text + at, 0, low, high - low)
    return found != 0


@kernel
def has_non_ascii(text: int, length: int) -> bool:
    return has_byte_within(text, length, 0x80, 0xFF)


@kernel
def count_equal(text: int, length: int, byte: int) -> int:
    whole = length & -LANES
    count: int = count_bits(lanes_equal(text + whole, byte) & first_lanes(length - whole))
    for at in range(0, whole, LANES):
        count += count_bits(lanes_equal(text + at, byte))
    return count


@kernel
def line_end(text: int, at: int) -> int:
    """The first line feed from `at` on. Every text is framed by two."""
    while not lanes_equal(text + at, 10):
        at += LANES
    found: int = at + lowest_bit(lanes_equal(text + at, 10))
    return found


@kernel
def line_start(text: int, at: int) -> int:
    """Just past the last line feed before `at`."""
    while not lanes_equal(text + at - LANES, 10):
        at -= LANES
    found: int = at - leading_zeros(lanes_equal(text + at - LANES, 10))
    return found
