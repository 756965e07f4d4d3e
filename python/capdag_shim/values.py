"""Converts between bytes and the values that functions see, for each kind of value."""

from __future__ import annotations

import json
import os
import sys
from collections import deque
from collections.abc import Collection, Iterator, Mapping, MappingView, Set
from enum import Enum
from typing import Any, Callable

from .errors import Refusal, defect


def _text(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        hint = "convert it first, or annotate the parameter as `bytes`"
        raise Refusal("the input is not UTF-8 text", "input", "NOT_UTF8", hint) from None


def _json(raw: bytes) -> Any:
    try:
        return json.loads(_text(raw).removeprefix("\ufeff"))
    except ValueError as error:
        raise Refusal(f"the input is not JSON: {error}", "input", "NOT_JSON") from None


def _path(raw: bytes) -> Any:
    from pathlib import Path

    return Path(os.fsdecode(raw))


def _scalar(wanted: str, *parsers: Callable[[str], Any]) -> Callable[[bytes], Any]:
    def decode(raw: bytes) -> Any:
        text = _text(raw).removeprefix("\ufeff").strip()
        for parse in parsers:
            try:
                return parse(text)
            except (ValueError, KeyError):
                continue
        message = f"the input must be {wanted}, not {json.dumps(text[:60])}"
        raise Refusal(message, "input", "INVALID_INPUT")

    return decode


DECODERS: dict[str, Callable[[bytes], Any]] = {
    "text": _text,
    "json": _json,
    "bytes": bytes,
    "path": _path,
    "int": _scalar("a whole number", int),
    "float": _scalar("a number", float),
    "number": _scalar("a number", int, float),
    "bool": _scalar("true or false", lambda text: {"true": True, "false": False}[text.lower()]),
}


def _is_a(value: Any, module: str, name: str) -> bool:
    """As `isinstance`, but it does not load a module that the function has not loaded."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _plain(value: Any) -> Any:
    """What JSON has in place of an array, a model, a date and the like."""
    # NumPy's `tolist` would give a count of nanoseconds for a time.
    if getattr(getattr(value, "dtype", None), "kind", None) in ("m", "M"):
        value = value.astype(str)
    for method in ("tolist", "model_dump", "isoformat", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, Enum):
        return value.value
    if _is_a(value, "uuid", "UUID"):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (MappingView, range, deque)):
        return list(value)  # type: ignore[arg-type]
    if isinstance(value, Set):
        # The order of a set changes from one process to the next.
        try:
            return sorted(value)
        except TypeError:
            return sorted(value, key=_to_json)
    raise TypeError(f"it has a value of type {type(value).__name__}")


_standard_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def _to_json(value: Any) -> str:
    """Python's encoder is fast, but cannot write a Decimal's digits, or a key such as a date."""
    try:
        return _standard_json(value)
    except TypeError:
        if _is_a(value, "decimal", "Decimal"):
            return str(value) if value.is_finite() else _standard_json(float(value))
        if isinstance(value, dict):
            fields = (f"{_key(key)}:{_to_json(each)}" for key, each in value.items())
            return f"{{{','.join(fields)}}}"
        if isinstance(value, (list, tuple)):
            return f"[{','.join(map(_to_json, value))}]"
        return _to_json(_plain(value))


def _key(key: Any) -> str:
    written = _to_json(key)
    if written[0] in "[{":
        raise TypeError(f"it has a key of type {type(key).__name__}")
    return written if written[0] == '"' else f'"{written}"'


def encode(value: Any, kind: str) -> bytes:
    """Bytes pass as they are, whatever the kind. A number, a date and the like can be text."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    try:
        if kind == "json":
            return _to_json(value).encode()
        if isinstance(value, str):
            return value.encode()
        if value is None:
            raise defect("the function returned nothing", "is a `return` missing?")
        # A path could mean the file or its name.
        if not isinstance(value, (Collection, Iterator, os.PathLike)):
            written = _to_json(value)
            if written[0] not in "[{":
                return (json.loads(written) if written[0] == '"' else written).encode()
    except (TypeError, ValueError, RecursionError) as error:
        is_table = str(error).endswith("DataFrame")
        hint = 'use its `to_dict("records")`' if is_table else None
        raise defect(f"the function's result cannot be written as {kind}: {error}", hint) from None
    hint = "annotate what it returns, as in `-> dict`; for a sequence, write a generator"
    raise defect(f"the function gave a {type(value).__name__} for {kind}", hint)
