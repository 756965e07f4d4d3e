"""The work that one message starts: a call, or a run of calls."""

from __future__ import annotations

import threading
from collections.abc import AsyncIterator, Awaitable, Iterator
from time import monotonic
from typing import Any, Callable

from .call import NO_VALUE, Call, Cap, batch_results, encoded, is_absent, items_of
from .errors import describe_error
from .link import Head, Link, Packed

#: A generator pauses after this long or this much, until the host asks for more.
_TURN_SECONDS = 0.02
_TURN_BYTES = 1 << 18
#: A run of calls ends once it has given this much, which the engine can keep in memory as one.
_RUN_BYTES = 1 << 19
_ITEM_BYTES = 32


class Job:
    """Each of `step`, `step_async` and `run_many` returns the head of the reply that ends it."""

    def __init__(self, link: Link, cap: Cap, head: Head, inputs: Packed) -> None:
        self.id: int = head["id"]
        self.kinds = cap.kinds
        self._link, self._cap, self._inputs = link, cap, inputs
        # An async call begins later, when the cap may have been sent other arguments.
        self._args = dict(cap.args)
        self._call = Call(link, head, cap.kinds)
        self._items: Iterator[Any] | AsyncIterator[Any] | None = None
        self._unsent: list[bytes] = []
        self._sending = threading.Lock()
        self._weight = 0
        #: When the generator's turn ends. Until then, `flush` may send what it has yielded.
        self._deadline: float | None = None

    def step(self) -> Head:
        """Calls the function, or goes on with its generator."""
        if self._items is None:
            result = self._begin()
            if self.kinds["isBatch"] or not self.kinds["iterates"]:
                return self._returned(result)
            self._items = iter(items_of(result, "a sequence"))
        self._weight, self._deadline = 0, monotonic() + _TURN_SECONDS
        assert isinstance(self._items, Iterator)
        return {"state": "paused" if any(map(self._add, self._items)) else "done"}

    async def step_async(self) -> Head:
        if self._items is None:
            result = self._begin()
            if isinstance(result, Awaitable):
                result = await result
            is_async = isinstance(result, AsyncIterator)
            if self.kinds["isBatch"] or not self.kinds["iterates"]:
                return self._returned([each async for each in result] if is_async else result)
            self._items = result if is_async else iter(items_of(result, "a sequence"))
        if not isinstance(self._items, AsyncIterator):
            return self.step()
        self._weight, self._deadline = 0, monotonic() + _TURN_SECONDS
        async for item in self._items:
            if self._add(item):
                return {"state": "paused"}
        return {"state": "done"}

    def run_many(self, seconds: float) -> Head:
        """Makes a call for each input, until one fails or the time is up."""
        kinds, values = self.kinds, self._unsent
        counts: list[int] = []
        lines = self._inputs.lines() if kinds["input"] == "text" else None
        inputs = lines or map(self._cap.decode_input, self._inputs.parts())
        is_plain = not (kinds["iterates"] or kinds["isOptional"] or kinds["output"] is None)
        gives_text = is_plain and kinds["output"] == "text"
        call, weight, deadline = self._call, 0, monotonic() + seconds
        try:
            function = self._cap.bound(self._args, call)
            for call._position, value in enumerate(inputs):
                result = function(value)
                if gives_text and type(result) is str:
                    raw = result.encode()
                elif is_plain:
                    raw = encoded(result, kinds, call)
                elif self._add_counted(result, counts, deadline):
                    continue
                else:
                    break
                values.append(raw)
                weight += len(raw)
                if weight > _RUN_BYTES or monotonic() > deadline:
                    break
            head: Head = {"state": "done" if self._items is None else "paused"}
        except BaseException as error:
            head = {"state": "failed", "error": describe_error(error)}
        return head if is_plain else {**head, "counts": counts}

    def flush(self) -> None:
        """Sends what a generator has yielded, in case it now waits. Any thread may call it."""
        with self._sending:
            count = len(self._unsent)
            if count > 0 and self._deadline is not None:
                self._link.send({"id": self.id, "state": "running"}, self._unsent[:count])
                del self._unsent[:count]

    def reply(self, head: Head) -> None:
        with self._sending:
            values, self._unsent, self._deadline = self._unsent, [], None
            self._link.send({"id": self.id, **head}, values)

    def closer(self) -> Callable[[], Any]:
        """What runs the `finally` of a generator that has not ended."""
        return getattr(self._items, "aclose", None) or getattr(self._items, "close", lambda: None)

    def _begin(self) -> Any:
        function, kind = self._cap.bound(self._args, self._call), self.kinds["input"]
        if kind is None:
            return function()
        inputs = [self._cap.decode_input(raw) for raw in self._inputs.parts()]
        return function(inputs if self.kinds["takesList"] else inputs[0])

    def _returned(self, result: Any) -> Head:
        if self.kinds["isBatch"]:
            counts, self._unsent = batch_results(result, self.kinds, self._call)
            return {"state": "done", "counts": counts}
        if not is_absent(result, self.kinds):
            self._unsent.append(encoded(result, self.kinds, self._call))
        return {"state": "done"}

    def _add(self, item: Any) -> bool:
        """Returns whether the generator's turn is over."""
        if self.kinds["output"] is not None:
            raw = encoded(item, self.kinds, self._call)
            self._unsent.append(raw)
            self._weight += len(raw) + _ITEM_BYTES
        return self._weight > _TURN_BYTES or monotonic() > (self._deadline or 0)

    def _add_counted(self, result: Any, counts: list[int], deadline: float) -> bool:
        """Returns whether to go on. A generator that outlasts the run is left for `step`."""
        if is_absent(result, self.kinds) and not self.kinds["iterates"]:
            counts.append(NO_VALUE)
            return monotonic() < deadline
        before = len(self._unsent)
        items = iter(items_of(result, "a sequence") if self.kinds["iterates"] else [result])
        # It has one turn more, since a short one that is paused would wait behind whole batches.
        most, latest = _RUN_BYTES + _TURN_BYTES, deadline + _TURN_SECONDS
        for item in items:
            raw = encoded(item, self.kinds, self._call)
            self._unsent.append(raw)
            self._weight += len(raw) + _ITEM_BYTES
            if self.kinds["iterates"] and (self._weight > most or monotonic() > latest):
                self._items = items
                return False
        counts.append(len(self._unsent) - before)
        return self._weight < _RUN_BYTES and monotonic() < deadline
