"""Running a compiled policy, by version 1.2 of OPA's WebAssembly ABI."""

import ctypes
import hashlib
import os
import sys
import threading
from contextlib import suppress
from functools import cache as once
from typing import Any

import msgspec
import wasmtime

from tieout.documents.json_values import parse_decimal
from tieout.gate.rego import builtins, cache, calls, terms
from tieout.gate.rego.corrections import PREFIX
from tieout.gate.rego.errors import EngineError

# Time is counted in instructions ("fuel"), not by a clock. So a busy machine cannot change a verdict, and
# there is no timer thread for a fork to lose.
_FUEL_A_SECOND = 2_000_000_000
_FUEL_A_HOST_CALL = _FUEL_A_SECOND // 5000
_FUEL_A_HOST_BYTE = 200
_MAX_MEMORY = 1024**3
_DECODER = msgspec.json.Decoder(float_hook=parse_decimal)


class Program:
    """A module and its `data`. Any thread may evaluate: each takes an instance that no other is using."""

    def __init__(self, wasm: bytes, data: bytes, seconds: float) -> None:
        self._data = data
        self._fuel = int(seconds * _FUEL_A_SECOND)
        try:
            with _setting_up:
                self._module = _native(wasm)
            self._idle = [_Instance(self._module, data)]
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            raise EngineError(_cause(error)) from error
        self.host_builtins = sorted(self._idle[0].builtins.values())

    def evaluate(self, document: bytes) -> dict[str, Any]:
        """The entry point's value, given the JSON of `input`."""
        instance = None
        try:
            try:
                instance = self._idle.pop()
            except IndexError:
                instance = _Instance(self._module, self._data)
            answer: dict[str, Any] = _DECODER.decode(instance.evaluate(document, self._fuel))[0]["result"]
        except (wasmtime.Trap, wasmtime.WasmtimeError, ValueError, LookupError, RecursionError) as error:
            # The instance is dropped, as its memory may be in any state.
            raise EngineError((instance and instance.fault) or _cause(error)) from error
        self._idle.append(instance)
        return answer


class _Instance:
    def __init__(self, module: wasmtime.Module, data: bytes) -> None:
        self.fault: str | None = None
        self._store = store = wasmtime.Store(_engine())
        store.set_limits(memory_size=_memory_limit())
        store.set_fuel(60 * _FUEL_A_SECOND)
        imports: list[Any] = []
        for wanted in module.imports:
            if isinstance(wanted.type, wasmtime.MemoryType):
                memory = wasmtime.Memory(store, wanted.type)
                imports.append(memory)
            else:
                imports.append(_host_functions().get(store, "env", wanted.name or ""))
        _running.instance = self
        exports: Any = wasmtime.Instance(store, module, imports).exports(store)
        self._base = ctypes.addressof(memory.data_ptr(store).contents)
        self._eval, self._malloc, self._parse, self._dump, self._get_heap, self._set_heap = (
            calls.fastest(store, exports[f"opa_{name}"])
            for name in ("eval", "malloc", "value_parse", "value_dump", "heap_ptr_get", "heap_ptr_set")
        )
        names = _DECODER.decode(self._read(self._dump(exports["builtins"](store))))
        self.builtins: dict[int, str] = {number: name for name, number in names.items()}
        self._data = self._value(data)
        self._heap = self._get_heap()
        self._input = self._capacity = 0

    def evaluate(self, document: bytes, fuel: int) -> bytes:
        _running.instance = self
        self._store.set_fuel(fuel)
        size = len(document)
        if size > self._capacity:
            self._set_heap(self._heap)
            self._capacity = max(2 * size, 4096)
            self._input = self._allocate(self._capacity)
            self._heap = self._get_heap()
        ctypes.memmove(self._base + self._input, document, size)
        # Each evaluation starts the heap at the same place, which frees everything from the last one.
        return self._read(self._eval(0, 0, self._data, self._input, size, self._heap, 0))

    def call_builtin(self, number: int, addresses: tuple[int, ...]) -> int:
        """The address of the result, or 0 for undefined.

        Nothing may be raised here: wasmtime carries exceptions in one global, which threads would share.
        """
        name, fuel = self.builtins[number], 0
        try:
            texts = [self._read(self._dump(address)) for address in addresses]
            result = builtins.call(name, [terms.parse(text) for text in texts])
            text = b"" if result is builtins.UNDEFINED else terms.encode(result)
            address = self._value(text) if text else 0
            cost = _FUEL_A_HOST_CALL + _FUEL_A_HOST_BYTE * (len(text) + sum(map(len, texts)))
            fuel = max(0, self._store.get_fuel() - cost)
        except Exception as error:
            self.fault, address = f"{name.removeprefix(PREFIX)}: {_cause(error)}", 0
        self._store.set_fuel(fuel)
        return address

    def abort(self, address: int) -> None:
        self.fault = self._read(address).decode(errors="replace")

    def _read(self, address: int) -> bytes:
        return ctypes.string_at(self._base + address)

    def _allocate(self, size: int) -> int:
        # OPA's allocator does not notice when memory cannot grow, and the caller is about to write there.
        limit = _memory_limit()
        if size > limit // 4 or (address := int(self._malloc(size))) + size > limit // 2:
            raise ValueError("it ran out of memory")
        return address

    def _value(self, text: bytes) -> int:
        address = self._allocate(len(text))
        ctypes.memmove(self._base + address, text, len(text))
        if not (value := int(self._parse(address, len(text)))):
            raise ValueError("a value could not be passed to Rego")
        return value


_running = threading.local()
_setting_up = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_setting_up.acquire, after_in_parent=_setting_up.release, after_in_child=_setting_up.release
    )


@once
def _memory_limit() -> int:
    """For one instance. Under `ulimit -v` it is a sixteenth of that, which leaves room for several."""
    if sys.platform != "win32":
        import resource

        if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
            return min(_MAX_MEMORY // 2, addresses // 16 >> 16 << 16)
    return _MAX_MEMORY


@once
def _engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.consume_fuel = True
    config.parallel_compilation = False  # Its thread pool does not survive a fork.
    config.memory_may_move = False
    if _memory_limit() < _MAX_MEMORY:  # By default each instance reserves over 4 GiB of addresses.
        config.memory_reservation, config.memory_guard_size = _memory_limit(), 1 << 16
    with suppress(AttributeError):  # Only on macOS, where Mach ports do not survive a fork either.
        config.macos_use_mach_ports = False
    return wasmtime.Engine(config)


@once
def _host_functions() -> wasmtime.Linker:
    def builtin(number: int, _context: int, *addresses: int) -> int:
        return int(_running.instance.call_builtin(number, addresses))

    def abort(address: int) -> None:
        _running.instance.abort(address)

    def signature(parameters: int, results: int) -> wasmtime.FuncType:
        return wasmtime.FuncType(*([wasmtime.ValType.i32() for _ in range(n)] for n in (parameters, results)))

    linker = wasmtime.Linker(_engine())
    linker.define_func("env", "opa_abort", signature(1, 0), abort)
    for arity in range(5):
        linker.define_func("env", f"opa_builtin{arity}", signature(2 + arity, 1), builtin)
    return linker


def _native(wasm: bytes) -> wasmtime.Module:
    """Machine code for a module. wasmtime refuses cached code of another version or processor."""
    _host_functions()
    name = f"{hashlib.sha256(wasm).hexdigest()}-{_memory_limit()}.native"
    if kept := cache.read(name):
        with suppress(wasmtime.WasmtimeError):
            return wasmtime.Module.deserialize(_engine(), kept)
    module = wasmtime.Module(_engine(), wasm)
    cache.write(name, bytes(module.serialize()))
    return module


def _cause(error: Exception) -> str:
    text = str(error).strip()
    if "all fuel consumed" in text:
        return "it timed out; [rego] timeout sets the limit"
    if "out of bounds memory" in text:
        return "it ran out of memory"
    return text.rpartition("\n")[2].strip() or type(error).__name__
