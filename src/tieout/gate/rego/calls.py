"""Calling a WebAssembly function of 32-bit integers. This is the only use of wasmtime's private names."""

import ctypes
from collections.abc import Callable
from functools import partial
from typing import Any

import wasmtime

Call = Callable[..., Any]


def public(store: wasmtime.Store, function: wasmtime.Func) -> Call:
    """The function, called through wasmtime's documented interface."""
    return partial(function, store)


def fastest(store: wasmtime.Store, function: wasmtime.Func) -> Call:
    """Straight through the C API, which spares about 100 µs a call, or else the public way."""
    try:
        return direct(store, function)
    except (ImportError, AttributeError, TypeError):
        return public(store, function)


def direct(store: wasmtime.Store, function: wasmtime.Func) -> Call:
    """Like `public`, but the caller must pass the right number of arguments and keep the store alive."""
    from wasmtime import _bindings

    bindings: Any = _bindings
    call = bindings._wasmtime_func_call_unchecked
    trap_from, error_from = wasmtime.Trap._from_ptr, wasmtime.WasmtimeError._from_ptr
    context, target = store._context(), ctypes.pointer(function._func)
    signature = function.type(store)
    size, returns = max(len(signature.params), 1), bool(signature.results)
    slots = (bindings.wasmtime_val_raw_t * size)()
    stride = ctypes.sizeof(bindings.wasmtime_val_raw_t) // 4
    words: Any = (ctypes.c_int32.__ctype_le__ * (size * stride)).from_buffer(slots)
    trap = ctypes.POINTER(bindings.wasm_trap_t)()
    trap_address = ctypes.pointer(trap)

    def invoke(*arguments: int) -> int | None:
        words[: len(arguments) * stride : stride] = arguments
        if error := call(context, target, slots, size, trap_address):
            raise error_from(error)
        if trap:
            caught = ctypes.pointer(trap.contents)
            ctypes.memset(trap_address, 0, ctypes.sizeof(trap))
            raise trap_from(caught)
        return words[0] if returns else None

    return invoke
