"""How kernels are compiled, and six machine instructions for which Numba has no name.

LLVM picks the instruction for the processor at hand. You can skip the bodies: each docstring
says all that the kernels rely on.
"""

import zlib
from pathlib import Path
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

# Kernels allocate nothing: their callers do. That lets Numba drop its reference counting
# (`_nrt`), so they compile sooner and call each other for free.
_LEAN: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_INNER: dict[str, Any] = _LEAN | {"no_cpython_wrapper": True}
helper: Any = njit(forceinline=True, **_INNER)  # called from kernels
intrinsic: Any = extending.intrinsic

_BYTE, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)


def kernel(function: Any) -> Any:
    """Compile a function that Python calls, and keep the result on disk.

    Numba compiles anew only when the kernel's own file changes. It files the result under the
    function's name, so we add to the name a checksum of the files that its helpers come from.
    """
    helpers = filter(extending.is_jitted, function.__globals__.values())
    files = {__file__, *(each.py_func.__code__.co_filename for each in helpers)}
    files.discard(function.__code__.co_filename)
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    function.__qualname__ += f"_{zlib.crc32(sources):08x}"
    return njit(cache=True, nogil=True, **_LEAN)(function)


def _pointer(context: Any, builder: Any, signature: Any, args: Any, to: Any, n: int = 0) -> Any:
    """To the item of argument `n` whose index is the next argument."""
    array = context.make_array(signature.args[n])(context, builder, args[n])
    return builder.bitcast(builder.gep(array.data, [args[n + 1]]), to.as_pointer())


@intrinsic
def eight_bytes(_typing: Any, data: Any, at: Any) -> Any:
    """`data[at:at + 8]` as one little-endian integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, args, _INT64), align=1)

    return types.int64(data, types.int64), emit


@intrinsic
def bytes_between(_typing: Any, data: Any, at: Any, low: Any, high: Any) -> Any:
    """64 answers in one integer: bit `i` is set if `low <= data[at + i] <= high`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_BYTE, 64)
        window = builder.load(_pointer(context, builder, signature, args, vector), align=1)
        everywhere = ir.Constant(ir.VectorType(_INT32, 64), None)

        def repeated(byte: Any) -> Any:
            first = builder.insert_element(ir.Constant(vector, None), byte, _INT32(0))
            return builder.shuffle_vector(first, first, everywhere)

        offsets = builder.sub(window, repeated(args[2]))
        inside = builder.icmp_unsigned("<=", offsets, repeated(builder.sub(args[3], args[2])))
        return builder.bitcast(inside, _INT64)

    return types.int64(data, types.int64, types.uint8, types.uint8), emit


@intrinsic
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, or 64 if there is none."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.int64), emit


@intrinsic
def least_of_32(_typing: Any, array: Any, at: Any) -> Any:
    """`min(array[at:at + 32])`, of 32-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_INT32, 32)
        values = builder.load(_pointer(context, builder, signature, args, vector), align=4)
        form, name = ir.FunctionType(_INT32, [vector]), "llvm.vector.reduce.smin.v32i32"
        least = builder.call(cgutils.get_or_insert_function(builder.module, form, name), [values])
        return builder.sext(least, _INT64)

    return types.int64(array, types.int64), emit


@intrinsic
def copy_32_bytes(_typing: Any, target: Any, to: Any, source: Any, at: Any) -> Any:
    """From `source[at:]` to `target[to:]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(_INT32, 8)
        values = builder.load(_pointer(context, builder, signature, args, vector, 2), align=1)
        builder.store(values, _pointer(context, builder, signature, args, vector), align=1)
        return context.get_dummy_value()

    return types.void(target, types.int64, source, types.int64), emit


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` from memory, without waiting. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _pointer(context, builder, signature, args, _BYTE)
        form = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])
        return context.get_dummy_value()

    return types.void(array, types.int64), emit
