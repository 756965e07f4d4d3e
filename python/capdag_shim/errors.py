"""Exceptions, as the module host is told of them."""

from __future__ import annotations

import errno
import os
import site
import sys
import traceback

from .link import Head

_SHIM = os.path.dirname(os.path.dirname(__file__))
_LIBRARIES = tuple(
    os.path.join(each, "")
    for each in (_SHIM, os.path.dirname(os.__file__), *site.getsitepackages())
)


class Cancelled(BaseException):
    """Raised in a function whose call is no longer wanted. `except Exception` lets it pass."""


class Refusal(Exception):
    """A value that the shim cannot pass on."""

    def __init__(self, message: str, blame: str, code: str, hint: str | None = None) -> None:
        super().__init__(message)
        self.failure_class, self.code, self.hint = blame, code, hint


def defect(message: str, hint: str | None = None) -> Refusal:
    return Refusal(message, "internal", "HANDLER_ERROR", hint)


def is_installed(path: str) -> bool:
    """Whether this is part of Python, of a package or of the shim, and so not the user's own."""
    path = os.path.join(path, "")
    return path.startswith(_LIBRARIES) or "/site-packages/" in path


def describe_error(error: BaseException) -> Head:
    blame = getattr(error, "failure_class", None)
    retry_after = getattr(error, "retry_after", None)
    name = type(error).__name__
    facts: Head = {"message": f"{name}: {error}" if str(error) else name}
    if isinstance(error, Refusal):
        facts["message"] = str(error)
    elif isinstance(error, SyntaxError) and error.filename and os.path.isfile(error.filename):
        facts["message"] = f"{name}: {error.msg}"
        facts["place"] = [error.filename, error.lineno or 1, error.offset or 1]
    else:
        facts["place"] = _users_line(error)
    if isinstance(error, OSError):
        facts["code"] = errno.errorcode.get(error.errno or 0)
    if isinstance(error, MemoryError):
        facts["class"] = "resource"
    if isinstance(error, ModuleNotFoundError):
        facts["hint"] = f"install it for {sys.executable}, or set `python` in capdag.toml"
    if isinstance(retry_after, (int, float)) and 0 <= retry_after < float("inf"):
        facts.update({"class": "environment", "retryAfter": retry_after})
    if isinstance(blame, str):
        own = {key: getattr(error, key, None) for key in ("code", "hint")}
        facts.update({key: text for key, text in own.items() if isinstance(text, str)})
        facts["class"] = blame
    return facts


def _users_line(error: BaseException) -> list[object] | None:
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file = frame.f_code.co_filename
        if os.path.isabs(file) and not is_installed(file):
            return [file, line]
    return None
