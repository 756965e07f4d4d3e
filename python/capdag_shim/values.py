"""Converts between bytes and the values that functions see, for each kind of value."""

from __future__ import annotations

import json
import os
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


def _plain(value: Any) -> Any:
    """What JSON has in place of an array, a model, a date and the like."""
    for method in ("tolist", "model_dump", "isoformat", "__fspath__"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    raise TypeError(f"it has a value of type {type(value).__name__}")


_to_json = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
).encode


def encode(value: Any, kind: str) -> bytes:
    """Bytes pass as they are, whatever the kind."""
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    try:
        if kind == "json" or isinstance(value, (bool, int, float)):
            return _to_json(value).encode()
        if isinstance(value, str):
            return value.encode()
    except (TypeError, ValueError) as error:
        raise defect(f"the function's result cannot be written as {kind}: {error}") from None
    if value is None:
        raise defect("the function returned nothing", "is a `return` missing?")
    hint = "annotate what it returns, as in `-> dict`; for a sequence, write a generator"
    raise defect(f"the function gave a {type(value).__name__} for {kind}", hint)
