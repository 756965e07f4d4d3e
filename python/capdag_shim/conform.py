"""Keeps from a function the values that its annotations rule out."""

from __future__ import annotations

import re
from typing import Any, Callable

from .errors import Refusal
from .link import Head
from .values import DECODERS

#: What JSON may give for each kind of annotation.
_TYPES: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "bool": (bool,),
    "int": (int,),
    "float": (int, float),
    "number": (int, float),
    "dict": (dict,),
    "list": (list,),
    "iterator": (list,),
}
_NAMES = {
    dict: "a record",
    list: "an array",
    str: "a string",
    bool: "a boolean",
    type(None): "null",
}
_SEQUENCE_HINT = "a `list` is one JSON array; to take a whole sequence, write `Iterable[…]`"


def decoder(kind: str, annotation: Head) -> Callable[[bytes], Any]:
    """A value of any kind but JSON is converted to what its annotation says, and needs no check."""
    if annotation.get("kind") == "other":
        message = f"the input is annotated as `{annotation['name']}`, which no value can be"
        hint = "take a `str`, `bytes`, `dict`, `list`, number or `Path`, and convert it"
        raise Refusal(message, "input", "INVALID_INPUT", hint)
    decode = DECODERS[kind]
    if kind != "json" or annotation.get("kind") not in _TYPES:
        return decode
    is_list = annotation["kind"] == "list"

    def checked(raw: bytes) -> Any:
        try:
            value = decode(raw)
        except Refusal as error:
            hint = _SEQUENCE_HINT if is_list and error.code == "NOT_JSON" else error.hint
            raise Refusal(str(error), "input", error.code, hint) from None
        if found := _misfit(value, annotation):
            message = f"the input is {found}, but is annotated as `{_written(annotation)}`"
            hint = _SEQUENCE_HINT if is_list else "correct the annotation"
            raise Refusal(message, "input", "INVALID_INPUT", hint)
        return value

    return checked


def refuse_array(items: list[bytes], annotation: Head) -> None:
    """A constant such as `["a", "b"]` is one value, and would pass for a sequence of one text."""
    if len(items) != 1 or annotation.get("kind") not in ("text", "dict"):
        return
    if re.fullmatch(rb'\s*\[\s*(["{].*)?\]\s*', items[0], re.DOTALL):
        hint = "annotate it as a `list`, or split the array with `json-rows`"
        raise Refusal(
            "the input is one JSON array, and no sequence", "input", "INVALID_INPUT", hint
        )


def _misfit(value: Any, annotation: Head) -> str | None:
    """What the value is, if it does not fit. The fields of a record are not looked at."""
    types = _TYPES.get(annotation.get("kind", ""))
    if types is None or (value is None and annotation.get("isOptional")):
        return None
    if type(value) not in types:
        return _NAMES.get(type(value), "a number")
    for each in value if annotation.get("of") else ():
        if found := _misfit(each, annotation["of"]):
            return f"an array with {found}"
    return None


def _written(annotation: Head) -> str:
    name, of = annotation.get("name", "…"), annotation.get("of")
    return f"{name}[{_written(of)}]" if of else name
