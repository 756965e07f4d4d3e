"""Reads the host's messages, and runs each job in its place.

A plain function runs on the main thread, where a signal can interrupt it. So does the event loop,
between such calls. A generator that is a source may wait for ever, and has a thread of its own.
"""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import gc
import io
import os
import queue
import signal
import sys
import threading
import time
from typing import TYPE_CHECKING, Any, Callable

from .call import Cap
from .describe import describe, functions_of
from .errors import Cancelled, defect, describe_error
from .job import Job
from .link import FD, Head, Link, Packed
from .load import load
from .values import encode

if TYPE_CHECKING:
    import asyncio

_FLUSH_SECONDS = 0.01
#: How long cancelled calls may clean up at the end.
_CLEANUP_SECONDS = 0.5


def serve(path: str) -> None:
    link = Link()
    faulthandler.enable()
    # A service manager signals every process of a run, and the engine decides what that means.
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    try:
        module, files = load(path)
        functions = functions_of(module)
        described = {name: describe(function) for name, function in functions.items()}
        settings = [_as_json(name, vars(module).get(name, {})) for name in ("CAPS", "POOLS")]
    except BaseException as error:
        link.send({"error": describe_error(error)})
        return
    link.send({"functions": described, "files": files}, settings)
    Server(link, functions).run()


def _as_json(name: str, value: Any) -> bytes:
    try:
        return encode(value, "json")
    except Exception:
        raise defect(f"`{name}` may hold only texts, numbers, lists and dicts") from None


def _flush_files() -> None:
    """Python closes no file that a thread which still waits can reach."""
    for each in gc.get_objects():
        if issubclass(type(each), io.IOBase):
            with contextlib.suppress(Exception):
                if each.writable():
                    each.flush()


class Server:
    def __init__(self, link: Link, functions: dict[str, Any]) -> None:
        self._link, self._functions = link, functions
        self._caps: dict[str, Cap] = {}
        #: For each open job: it takes True to go on, and False to end.
        self._jobs: dict[int, Callable[[bool], object]] = {}
        self._generators: set[Job] = set()
        self._may_interrupt = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads: list[threading.Thread] = []
        self._flusher: threading.Thread | None = None
        self._has_generators = threading.Event()
        signal.signal(signal.SIGUSR2, self._interrupt)

    def run(self) -> None:
        with contextlib.suppress(EOFError, ConnectionError):
            while True:
                if self._loop:
                    self._loop.run_forever()
                self._handle(*self._link.receive())
        for thread in self._threads:
            thread.join(_CLEANUP_SECONDS)
        if any(thread.is_alive() for thread in self._threads):
            atexit.register(_flush_files)
        if self._loop and self._tasks:
            import asyncio

            self._loop.remove_reader(FD)
            self._loop.run_until_complete(asyncio.wait(self._tasks, timeout=_CLEANUP_SECONDS))

    def _handle(self, head: Head, values: Packed) -> None:
        ask = head["ask"]
        if ask == "declare":
            self._caps = {name: Cap(self._functions[name], of) for name, of in head["caps"].items()}
        elif ask == "argument":
            parts = values.parts()
            raw = parts if head["isSequence"] else next(iter(parts), None)
            self._caps[head["cap"]].keep(head["name"], raw)
        elif ask in ("call", "many"):
            self._start(Job(self._link, self._caps[head["cap"]], head, values), head)
        elif resume := self._jobs.get(head["id"]):
            resume(ask == "next")

    def _start(self, job: Job, head: Head) -> None:
        if job.kinds["iterates"]:
            self._watch(job)
        if job.kinds["place"] == "loop":
            self._start_task(job)
        elif job.kinds["place"] == "thread":
            self._start_thread(job)
        else:
            self._jobs[job.id] = lambda goes_on: self._step(job, job.step if goes_on else None)
            is_many = head["ask"] == "many"
            self._step(job, (lambda: job.run_many(head["seconds"])) if is_many else job.step)

    def _step(self, job: Job, work: Callable[[], Head] | None) -> bool:
        """With no work it cancels the job. Returns whether that is still open."""
        is_main = job.kinds["place"] == "main"
        try:
            try:
                if work is None:
                    raise Cancelled
                self._may_interrupt |= is_main
                head = work()
            finally:
                if is_main:
                    self._may_interrupt = False
        except BaseException as error:
            head = {"state": "failed", "error": describe_error(error)}
            with contextlib.suppress(Exception):
                job.closer()()
        return self._reply(job, head)

    def _reply(self, job: Job, head: Head) -> bool:
        is_open: bool = head["state"] == "paused"
        if not is_open:
            del self._jobs[job.id]
            self._generators.discard(job)
        with contextlib.suppress(ConnectionError):
            job.reply(head)
        return is_open

    def _interrupt(self, *_: object) -> None:
        """Once only, so that `finally` can finish. The host signals until it has its reply."""
        if self._may_interrupt and not self._link.is_writing:
            self._may_interrupt = False
            raise Cancelled

    def _start_thread(self, job: Job) -> None:
        asked: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._jobs[job.id] = asked.put
        asked.put(True)

        def work() -> None:
            while self._step(job, job.step if asked.get() else None):
                pass

        self._threads.append(threading.Thread(target=work, daemon=True))
        self._threads[-1].start()

    def _start_task(self, job: Job) -> None:
        import asyncio

        if self._loop is None:
            # In Python 3.9, a lock that the module made as it loaded is tied to this loop.
            is_old = sys.version_info < (3, 10)
            self._loop = asyncio.get_event_loop() if is_old else asyncio.new_event_loop()
            self._loop.add_reader(FD, self._loop.stop)
        asyncio.set_event_loop(self._loop)
        asked = asyncio.Semaphore(0)

        async def work() -> None:
            try:
                while (head := await job.step_async())["state"] == "paused":
                    job.reply(head)
                    await asked.acquire()
            except BaseException as error:
                head = {"state": "failed", "error": describe_error(error)}
                with contextlib.suppress(Exception):
                    await job.closer()()
            self._reply(job, head)

        loop, task = self._loop, self._loop.create_task(work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        # A task that is cancelled before it has begun would never reply.
        self._jobs[job.id] = lambda on: loop.call_soon(asked.release if on else task.cancel)

    def _watch(self, job: Job) -> None:
        """A write for each item would cost more than most do, so a thread sends them together."""
        self._generators.add(job)
        self._has_generators.set()
        if self._flusher is None:
            self._flusher = threading.Thread(target=self._flush, daemon=True)
            self._flusher.start()

    def _flush(self) -> None:
        with contextlib.suppress(ConnectionError):
            while self._has_generators.wait():
                self._has_generators.clear()
                while self._generators:
                    time.sleep(_FLUSH_SECONDS)
                    for job in list(self._generators):
                        job.flush()
