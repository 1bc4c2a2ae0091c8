"""Rego, compiled to WebAssembly by OPA and run in process by wasmtime."""
