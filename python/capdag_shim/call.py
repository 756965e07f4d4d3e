"""One call of a function: its arguments, the `call` that it may ask for, and its results."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any, Callable

from .conform import decoder, refuse_array
from .errors import Refusal, defect
from .link import Head, Link
from .values import DECODERS, encode

_PROGRESS_SECONDS = 0.05
#: Up to this size a JSON argument is parsed for each call, so that none sees another's changes.
_COPIED_BYTES = 4096
NO_VALUE = -1

#: For each argument, what gives its value.
Args = dict[str, Callable[[], Any]]


class Cap:
    """A function, with the kinds of its values and the arguments that it was last sent."""

    def __init__(self, function: Callable[..., Any], kinds: Head) -> None:
        self.function = function
        self.kinds = kinds
        self.args: Args = {}
        self.decode_input = decoder(kinds["input"] or "bytes", kinds["inputAnnotation"])

    def keep(self, name: str, raw: bytes | list[bytes] | None) -> None:
        if raw is None:
            self.args.pop(name, None)
            return
        decode = partial(self._decode, name, raw)
        kept: list[Any] = []

        def once() -> Any:
            if not kept:
                kept.append(decode())
            return kept[0]

        is_copied = self.kinds["args"][name] == "json" and len(raw) <= _COPIED_BYTES
        self.args[name] = decode if is_copied and isinstance(raw, bytes) else once

    def bound(self, args: Args, call: Call) -> Callable[..., Any]:
        """The function of the input alone."""
        function = self.function
        if self.kinds["takesCall"]:
            args["call"] = lambda: call
        if "json" in self.kinds["args"].values():
            return lambda *value: function(*value, **{name: get() for name, get in args.items()})
        return partial(function, **{name: get() for name, get in args.items()})

    def _decode(self, name: str, raw: bytes | list[bytes]) -> Any:
        try:
            decode = decoder(self.kinds["args"][name], self.kinds["argAnnotations"][name])
            if isinstance(raw, bytes):
                return decode(raw)
            refuse_array(raw, self.kinds["argAnnotations"][name])
            return [decode(each) for each in raw]
        except Refusal as error:
            message = str(error).replace("the input", f"the argument `{name}`", 1)
            raise Refusal(message, "input", "INVALID_ARGUMENT", error.hint) from None


class Call:
    """What a function gets for its parameter `call`."""

    def __init__(self, link: Link, head: Head, kinds: Head) -> None:
        self._link, self._head, self._kinds = link, head, kinds
        self._paths = 0
        self._reported = 0.0
        #: Among the calls of one message.
        self._position = 0

    @property
    def source(self) -> SimpleNamespace | None:
        """Has the `path` of the file that the item came from."""
        if self._kinds["isBatch"]:
            raise defect("a batch has a source for each item", "use `call.sources`")
        paths = self._head["sources"]
        return _source(paths[self._position if len(paths) > 1 else 0])

    @property
    def sources(self) -> list[SimpleNamespace | None]:
        if not self._kinds["isBatch"]:
            return [self.source]
        return [_source(path) for path in self._head["sources"]]

    def log(self, level: str, message: object = None) -> None:
        if message is None:
            level, message = "info", level
        self._send({"log": {"level": str(level), "message": str(message)}})

    def progress(self, fraction: float, message: object = "") -> None:
        if fraction < 1 and time.monotonic() < self._reported + _PROGRESS_SECONDS:
            return
        self._reported = time.monotonic()
        share = min(1.0, max(0.0, float(fraction)))
        self._send({"log": {"level": "progress", "progress": share, "message": str(message)}})

    def scratch(self) -> Any:
        """A `Path` for a temporary file or folder, which is removed when the call ends."""
        os.makedirs(self._head["scratch"], exist_ok=True)
        self._paths += 1
        return DECODERS["path"](os.fsencode(f"{self._head['scratch']}/{self._paths}"))

    def emit(self, value: Any, output: str) -> None:
        """Sends a value, or an item, to one of the cap's further `outputs`."""
        if output not in self._kinds["outputs"]:
            raise defect(f"the cap has no {output} output to emit to")
        self._send({"emit": output}, [encode(value, self._kinds["outputs"][output])])

    def _send(self, head: Head, values: Iterable[bytes] = ()) -> None:
        self._link.send({"id": self._head["id"], **head}, list(values))


def _source(path: str | None) -> SimpleNamespace | None:
    return None if path is None else SimpleNamespace(path=path)


def encoded(value: Any, kinds: Head, call: Call) -> bytes:
    """One value or item of the main output. A file is copied, since its name may be used again."""
    if kinds["output"] != "path":
        return encode(value, kinds["output"])
    import shutil

    if not isinstance(value, (str, os.PathLike)):
        raise defect(f"the function gave a {type(value).__name__} for a Path")
    return os.fsencode(shutil.copyfile(value, call.scratch()))


def is_absent(result: Any, kinds: Head) -> bool:
    return kinds["output"] is None or (result is None and kinds["isOptional"])


def items_of(result: Any, what: str) -> Iterable[Any]:
    if isinstance(result, (str, bytes, Mapping)) or not hasattr(result, "__iter__"):
        raise defect(f"the function must give a list or a generator for {what}")
    return result  # type: ignore[no-any-return]


def batch_results(results: Any, kinds: Head, call: Call) -> tuple[list[int], list[bytes]]:
    """How many values each item of a batch has got, and those values."""
    counts, values = [], []
    for result in () if kinds["output"] is None else items_of(results, "a batch"):
        if is_absent(result, kinds):
            counts.append(NO_VALUE)
            continue
        items = list(items_of(result, "a sequence")) if kinds["isSequence"] else [result]
        counts.append(len(items))
        values.extend([encoded(item, kinds, call) for item in items])
    return counts, values
