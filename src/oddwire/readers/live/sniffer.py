"""Runs tcpdump or dumpcap as a child that ends with us, and reads what it says about itself."""

import io
import os
import re
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress
from threading import Event, Thread
from typing import IO, cast

BUFFER_MIB = 64  # half a second of a full gigabit link
PATIENCE = 5  # seconds for a tool to end when asked
STARTED = re.compile(r"listening on |^File: ")
DROPPED = re.compile(r"(\d+) packets? dropped by kernel|received/dropped on interface .*: \d+/(\d+)")
CHATTER = re.compile(r"packets? (captured|received|dropped)|^Capturing on |data link type|^Running as user", re.I)
# Linux's parent-death signal will not do: it is forgotten when a tool gains or drops a privilege, as both do.
GUARD = "import os, signal, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), signal.SIGTERM)"


def arguments(tool: str, interface: str, capture_filter: str | None) -> list[str]:
    """Not tcpdump's immediate mode: its fixed-size slots hold only about a thousand packets of a burst."""
    if tool == "tcpdump":
        options, filtering = ["-n", "-U", "-B", str(BUFFER_MIB << 10)], "--"
    else:
        options, filtering = ["-q", "-B", str(BUFFER_MIB)], "-f"
    return [tool, "-i", interface, "-w", "-", *options, *([filtering, capture_filter] if capture_filter else [])]


class Sniffer:
    def __init__(self, tool: str, interface: str, capture_filter: str | None) -> None:
        """Return when it captures, or has ended."""
        self.tool, self.dropped, self.started = tool, 0, False
        self._said: deque[str] = deque(maxlen=20)
        self._settled = Event()
        # In sessions of their own, so that Ctrl-C reaches only us.
        self._child = subprocess.Popen(
            arguments(tool, interface, capture_filter),
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={**os.environ, "LC_ALL": "C"},
            start_new_session=True,
        )
        guard = [sys.executable, "-I", "-S", "-c", GUARD, str(self._child.pid)]
        self._guard = subprocess.Popen(
            guard, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
        )
        self.output = cast(io.FileIO, self._child.stdout)
        self._listener = Thread(target=self._listen, daemon=True)
        self._listener.start()
        self._settled.wait()

    @property
    def complaint(self) -> str:
        return " ".join(self._said).removeprefix(f"{self.tool}: ") or "it gave no reason"

    def ask_for_drops(self) -> None:
        """tcpdump answers on standard error. dumpcap does so only where there is SIGINFO."""
        if sys.platform != "win32" and (self.tool == "tcpdump" or hasattr(signal, "SIGINFO")):
            self._child.send_signal(getattr(signal, "SIGINFO", signal.SIGUSR1))

    def end(self) -> None:
        """Let it write its last packets and figures."""
        self._child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(PATIENCE)
        self._guard.kill()  # before the child's id can be another's
        self._child.kill()
        for process in (self._child, self._guard):
            process.wait()
        cast(IO[bytes], self._guard.stdin).close()
        self._listener.join()

    def _listen(self) -> None:
        with cast(IO[bytes], self._child.stderr) as lines:
            for line in (raw.decode(errors="replace").strip() for raw in lines):
                if found := DROPPED.search(line):
                    self.dropped = int(found[1] or found[2])
                elif STARTED.search(line):
                    self.started = True
                    self._settled.set()
                elif line and not CHATTER.search(line):
                    self._said.append(line)
        self._settled.set()
