"""Starts programs for a Node process, which can only do that by a slow fork of itself.

A program that ends soon is reported in one message, with all that it printed. Of any other, Node
takes the pipes over through /proc. Each program has a session of its own, and its process group is
killed when it ends, or when Node does.

A message on descriptor 3 is a list of byte strings. The list and each string in it begin with their
length, in 32 bits. `src/process/launcher.ts` is the other end.

    out  ready PID FD                   FD is a file whose first line lists the running programs
    in   place FOLDER NAME VALUE ...    holds for the programs that follow
    in   start ID MS STDIN IS_ALL PROGRAM ARGUMENT ...
    out  refused ID
      or ended ID STATUS STDOUT STDERR
      or running ID PID WRITTEN FD FD FD
    in   taken ID                       after `running`, once the pipes have been opened
    out  exited ID STATUS               after `running`
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would double the time to start.
import os
import select
from time import monotonic

LINK = 3
PIPE_BYTES = 1 << 16
IGNORED = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGPIPE", "SIGXFSZ")


class Program:
    def __init__(self, name: bytes, pid: int, ends: list[int], written: int) -> None:
        self.name = name
        self.pid = pid
        # Our ends of its stdin, stdout and stderr, or -1 for a stdin that is closed.
        self.ends = ends
        self.written = written


class Launcher:
    def __init__(self) -> None:
        self.poll = select.poll()
        self.poll.register(LINK, select.POLLIN)
        self.unread = bytearray()
        self.folder = b"/"
        self.variables: dict[bytes, bytes] = {}
        # Where programs were found on the PATH. They are remembered, as a shell does.
        self.paths: dict[bytes, bytes] = {}
        # By the descriptor that tells of the program's exit.
        self.running: dict[int, Program] = {}
        # When each program that Node has not heard of is to be handed over.
        self.deadlines: dict[Program, float] = {}
        self.offered: dict[bytes, Program] = {}
        self.pids: set[int] = set()
        self.pid_file = os.memfd_create("programs")

    def serve(self) -> None:
        send(b"ready", os.readlink(b"/proc/self"), b"%d" % self.pid_file)
        while True:
            soonest = min(self.deadlines.values(), default=None)
            wait = None if soonest is None else max(0.0, soonest - monotonic()) * 1000
            for fd, _ in self.poll.poll(wait):
                if fd != LINK:
                    self.reap(fd)
                elif not self.receive():
                    return
            now = monotonic()
            for program in [each for each, due in self.deadlines.items() if due <= now]:
                self.hand_over(program)

    def receive(self) -> bool:
        more = os.read(LINK, PIPE_BYTES)
        self.unread += more
        while message := take_message(self.unread):
            kind, first, *rest = message
            if kind == b"start":
                self.start(first, int(rest[0]), rest[1], rest[2] != b"", rest[3:])
            elif kind == b"taken":
                close(self.offered.pop(first).ends)
            else:
                self.folder, self.variables = first, dict(zip(rest[::2], rest[1::2]))
                self.paths = {}
        return more != b""

    def start(self, name: bytes, ms: int, stdin: bytes, is_all: bool, words: list[bytes]) -> None:
        fds: list[int] = []
        try:
            for _ in range(3):
                fds += os.pipe()
            ends, theirs = [fds[1], fds[2], fds[4]], [fds[0], fds[3], fds[5]]
            written = 0
            if stdin:
                os.set_blocking(ends[0], False)
                written = os.write(ends[0], stdin)
            os.chdir(self.folder)
            actions = [(os.POSIX_SPAWN_DUP2, end, fd) for fd, end in enumerate(theirs)]
            path = self.path_of(words[0])
            pid = os.posix_spawn(path, words, self.variables, file_actions=actions, setsid=True)
        except (OSError, ValueError):
            close(fds)
            return send(b"refused", name)
        self.pids.add(pid)
        self.list_pids()
        is_fed = is_all and written == len(stdin)
        if is_fed:
            theirs.append(ends[0])
            ends[0] = -1
        close(theirs)
        fd = os.pidfd_open(pid)
        self.poll.register(fd, select.POLLIN)
        self.running[fd] = program = Program(name, pid, ends, written)
        self.deadlines[program] = monotonic() + (ms / 1000 if is_fed else 0)

    def path_of(self, program: bytes) -> bytes:
        if b"/" in program or program in self.paths:
            return self.paths.get(program, program)
        for folder in self.variables.get(b"PATH", b"/usr/bin:/bin").split(b":"):
            path = os.path.join(folder, program)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return self.paths.setdefault(program, path)
        raise FileNotFoundError

    def reap(self, fd: int) -> None:
        program = self.running.pop(fd)
        # Until it is waited for, no other process can get its number.
        kill_group(program.pid)
        self.pids.remove(program.pid)
        self.list_pids()
        status = b"%d" % os.waitpid(program.pid, 0)[1]
        printed = all_printed(program.ends[1:]) if program in self.deadlines else None
        if printed is None:
            if program in self.deadlines:
                self.hand_over(program)
            send(b"exited", program.name, status)
        else:
            send(b"ended", program.name, status, *printed)
            del self.deadlines[program]
            close(program.ends)
        self.poll.unregister(fd)
        os.close(fd)

    def hand_over(self, program: Program) -> None:
        del self.deadlines[program]
        self.offered[program.name] = program
        numbers = (program.pid, program.written, *program.ends)
        send(b"running", program.name, *[b"%d" % each for each in numbers])

    def list_pids(self) -> None:
        """Lets Node end the programs if this process is killed, without waking it for each."""
        os.pwrite(self.pid_file, b" ".join([b"%d" % pid for pid in self.pids]) + b"\n", 0)


def all_printed(pipes: list[int]) -> list[bytes] | None:
    """What each pipe holds, unless some process could still write to one of them."""
    poll = select.poll()
    for fd in pipes:
        poll.register(fd, select.POLLIN)
    events = dict(poll.poll(0))
    if not all(events.get(fd, 0) & select.POLLHUP for fd in pipes):
        return None
    return [read_all(fd) if events[fd] & select.POLLIN else b"" for fd in pipes]


def read_all(fd: int) -> bytes:
    held = more = os.read(fd, PIPE_BYTES)
    while len(more) == PIPE_BYTES:
        held += (more := os.read(fd, PIPE_BYTES))
    return held


def take_message(unread: bytearray) -> list[bytes]:
    """Removes the first message. It is empty if that has not all come."""
    end = 4 + int.from_bytes(unread[:4], "big")
    if len(unread) < end:
        return []
    message, fields, at = bytes(unread[:end]), [], 4
    del unread[:end]
    while at < end:
        start = at + 4
        at = start + int.from_bytes(message[at:start], "big")
        fields.append(message[start:at])
    return fields


def send(*fields: bytes) -> None:
    body = b"".join([len(field).to_bytes(4, "big") + field for field in fields])
    unsent = len(body).to_bytes(4, "big") + body
    while unsent:
        unsent = unsent[os.write(LINK, unsent) :]


def close(fds: list[int]) -> None:
    for fd in fds:
        if fd >= 0:
            os.close(fd)


def kill_group(pid: int) -> None:
    try:  # noqa: SIM105 (`contextlib` is slow to load)
        os.killpg(pid, _signal.SIGKILL)
    except OSError:
        pass  # What is left of it belongs to another user.


def main() -> None:
    # Unlike an ignored signal, a handler does not pass to the programs.
    for name in IGNORED:
        _signal.signal(getattr(_signal, name), lambda *_: None)
    # In a group of its own it outlives Node, and is continued if Node is killed under Ctrl-Z.
    os.setpgid(0, 0)
    os.set_inheritable(LINK, False)
    # On a system that is too old this fails now, before any program has started.
    os.close(os.pidfd_open(os.getpid()))
    launcher = Launcher()
    try:
        launcher.serve()
    finally:
        for pid in launcher.pids:
            kill_group(pid)
        os._exit(0)


if __name__ == "__main__":
    main()
