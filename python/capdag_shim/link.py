"""Messages to and from the module host: a JSON head, and a list of byte strings."""

from __future__ import annotations

import json
import os
import struct
import threading
from collections.abc import Sequence
from typing import Any

Head = dict[str, Any]

FD = 3
_LENGTHS = struct.Struct(">II")


class Packed:
    """Byte strings, each followed by LF, and then a table of their sizes."""

    def __init__(self, payload: bytes, count: int) -> None:
        self._payload = payload
        self._count = count
        self._end = len(payload) - 4 * count

    def parts(self) -> list[bytes]:
        parts, start = [], 0
        for size in struct.unpack_from(f">{self._count}I", self._payload, self._end):
            parts.append(self._payload[start : start + size])
            start += size + 1
        return parts

    def lines(self) -> list[str] | None:
        """All of them as text at once, unless one has a line end or is not UTF-8."""
        try:
            lines = self._payload[: self._end].decode().split("\n")
        except UnicodeDecodeError:
            return None
        lines.pop()
        return lines if len(lines) == self._count else None


class Link:
    def __init__(self) -> None:
        os.set_inheritable(FD, False)
        os.set_blocking(FD, True)
        self._lock = threading.Lock()
        #: An interruption now could cut a message in two.
        self.is_writing = False

    def receive(self) -> tuple[Head, Packed]:
        """Raises EOFError once the host has closed the link."""
        head_size, payload_size = _LENGTHS.unpack(_read(_LENGTHS.size))
        head = json.loads(_read(head_size))
        return head, Packed(_read(payload_size), head["count"])

    def send(self, head: Head, values: Sequence[bytes] = ()) -> None:
        text = json.dumps({**head, "count": len(values)}).encode()
        sizes = struct.pack(f">{len(values)}I", *map(len, values))
        payload = b"\n".join([*values, sizes])
        rest = memoryview(_LENGTHS.pack(len(text), len(payload)) + text + payload)
        with self._lock:
            self.is_writing = True
            try:
                while rest:
                    rest = rest[os.write(FD, rest) :]
            finally:
                self.is_writing = False


def _read(size: int) -> bytes:
    """Nothing is read ahead, so that an event loop can wait on the descriptor."""
    parts = []
    while size > 0:
        parts.append(os.read(FD, size))
        if not parts[-1]:
            raise EOFError
        size -= len(parts[-1])
    return b"".join(parts)
