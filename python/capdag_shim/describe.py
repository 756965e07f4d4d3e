"""What a module's functions take and give, as far as their signatures say."""

from __future__ import annotations

import collections.abc as abc
import inspect
import os
import re
import typing
from types import ModuleType
from typing import Any

from .link import Head

#: In this order, since a `bool` is an `int`, and a `str` is a `Sequence`.
_KINDS: list[tuple[type | tuple[type, ...], str]] = [
    (str, "text"),
    ((bytes, bytearray), "bytes"),
    (os.PathLike, "path"),
    (bool, "bool"),
    (int, "int"),
    (float, "float"),
    (abc.Mapping, "dict"),
    (abc.Sequence, "list"),
]
_ITERATORS = ("Iterable", "Iterator", "Generator")


def functions_of(module: ModuleType) -> dict[str, Any]:
    """The public functions that the file defines, with or without decorators."""
    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_")
        and inspect.isroutine(value)
        and getattr(value, "__module__", None) == module.__name__
    }


def describe(function: Any) -> Head:
    signature = inspect.signature(function)
    layers = (function, inspect.unwrap(function))
    names = getattr(layers[1], "__globals__", {})
    generates = any(map(inspect.isasyncgenfunction, layers))
    return {
        "parameters": [
            _parameter(each, names)
            for each in signature.parameters.values()
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        ],
        "returns": _annotation(signature.return_annotation, names),
        "isAsync": generates or any(map(inspect.iscoroutinefunction, layers)),
        "generates": generates or any(map(inspect.isgeneratorfunction, layers)),
        "description": (function.__doc__ or "").strip().partition("\n")[0],
    }


def _parameter(parameter: inspect.Parameter, names: dict[str, Any]) -> Head:
    default = parameter.default
    is_required = default is parameter.empty
    type_of_default = Any if is_required or default is None else type(default)
    return {
        "name": parameter.name,
        "annotation": _annotation(parameter.annotation, names),
        "typeOfDefault": _annotation(type_of_default, names),
        "isRequired": is_required,
        "isPositional": parameter.kind != parameter.KEYWORD_ONLY,
        "default": default if _is_shown(default) else None,
    }


def _is_shown(default: Any) -> bool:
    """Whether the manifest can hold it exactly. Any other default stays the function's own."""
    return type(default) in (str, bool) or (type(default) in (int, float) and abs(default) < 2**53)


def _annotation(written: Any, names: dict[str, Any]) -> Head:
    written = getattr(written, "__forward_arg__", written)
    if isinstance(written, str):
        return _evaluated(written, names)
    if written is None or written is type(None):
        return {"kind": "none"}
    if written in (inspect.Signature.empty, Any, object):
        return {}
    origin, parts = typing.get_origin(written) or written, typing.get_args(written)
    name = getattr(origin, "__name__", None) or str(origin).removeprefix("typing.")
    if name in ("Union", "UnionType"):
        others = [_annotation(each, names) for each in parts if each is not type(None)]
        kinds = {each.get("kind") for each in others}
        mixed = "number" if kinds <= {"int", "float"} else "json"
        one = others[0] if len(kinds) == 1 else {"kind": mixed}
        if any(each.get("of") != others[0].get("of") for each in others):
            one = {**one, "of": {}}
        return {**one, "isOptional": len(others) < len(parts)}
    if name in ("Annotated", "Literal"):
        return _annotation(parts[0] if name == "Annotated" else type(parts[0]), names)
    # A `NewType`, or an alias made by a `type` statement.
    for attribute in ("__supertype__", "__value__"):
        if hasattr(written, attribute):
            return _annotation(getattr(written, attribute), names)
    kind = "iterator" if name.removeprefix("Async") in _ITERATORS else "other"
    if isinstance(origin, type):
        kind = next((each for base, each in _KINDS if issubclass(origin, base)), kind)
    # The parts of a tuple may differ.
    is_uniform = kind == "list" and all(each in (parts[0], ...) for each in parts)
    has_items = parts and (is_uniform or kind == "iterator")
    return {"kind": kind, "name": name, "of": _annotation(parts[0], names) if has_items else {}}


def _evaluated(text: str, names: dict[str, Any]) -> Head:
    """Its names may be imported only under `TYPE_CHECKING`, and Python 3.9 has no `X | None`."""
    from pathlib import Path

    try:
        source = re.sub(r"^(.*?)\s*\|\s*None$", r"Optional[\1]", text)
        value = eval(source, {**vars(typing), "Path": Path, **names})
    except Exception:
        return {"kind": "other", "name": text}
    return _annotation(value, names)
