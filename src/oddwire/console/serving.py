"""Runs the console on loopback, and hands its token to the site's owner alone."""

import logging
import os
import secrets
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import uvicorn

from oddwire.api.desk import Desk
from oddwire.console import DEFAULT_PORT
from oddwire.console.app import new_app
from oddwire.console.guards import guarded
from oddwire.errors import OddwireError
from oddwire.notices.signals import without_sigpipe
from oddwire.outputs.files import whole_file
from oddwire.readers.inputs import PathLike
from oddwire.site.folder import Site
from oddwire.site.history.room import Room
from oddwire.site.history.upkeep import roll_up_steps

ADDRESS = "127.0.0.1"
TOKEN_FILE, LINK_FILE = "console.token", "console.html"
SECONDS_TO_FINISH, SECONDS_BETWEEN_UPKEEP = 2, 30

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Console:
    url: str
    token: str = field(repr=False)
    thread: Thread

    @property
    def link(self) -> str:
        """A browser sends a fragment to no one."""
        return f"{self.url}#token={self.token}"


def serve(site: PathLike, *, port: int = DEFAULT_PORT, browser: bool = False) -> None:
    """Serve a site's console until interrupted. Port 0 takes any free one, and `browser` opens it."""
    with suppress(KeyboardInterrupt), running(site, port) as console:
        if sys.stderr.isatty():  # anything else may be a log
            print(f"The console is at {console.link}", file=sys.stderr)
        else:
            log.info("The console is at %s and its token is in %s", console.url, Path(site, TOKEN_FILE))
        if browser:  # through a file, since other users can read a command's arguments
            Thread(target=webbrowser.open, args=[Path(site, LINK_FILE).resolve().as_uri()], daemon=True).start()
        while console.thread.is_alive():
            console.thread.join(1)  # on Windows, Ctrl-C does not end a longer wait


def serve_demo(*, port: int = 0) -> None:
    """Open a browser on the console of a made-up site, which is removed afterwards."""
    from oddwire.api.demo_site import fill_demo_site

    with TemporaryDirectory(prefix="oddwire-demo-") as site:
        log.info("Making a site: scanning an office's traffic and learning its week")
        fill_demo_site(site)
        serve(site, port=port, browser=True)


@contextmanager
def running(site: PathLike, port: int) -> Iterator[Console]:
    # A token ends with its console: whoever takes the port next is sent it by any page that was left open.
    app, token = new_app(), secrets.token_urlsafe(32)
    app.state.desk = desk = Desk(site)
    config = uvicorn.Config(
        guarded(app, token),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    with desk.site.held_open(), _listening(port) as listener:
        server = uvicorn.Server(config)
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        console = Console(f"http://{ADDRESS}:{listener.getsockname()[1]}/", token, thread)
        _keep_private(desk.site.folder / TOKEN_FILE, token)
        _keep_private(desk.site.folder / LINK_FILE, f'<meta http-equiv="refresh" content="0;url={console.link}">')
        with without_sigpipe():
            thread.start()
        (upkeep := Thread(target=_keep_history_fast, args=[desk.site, ending := Event()], daemon=True)).start()
        try:
            yield console
        finally:
            server.should_exit = True
            ending.set()
            thread.join()
            upkeep.join()


def _keep_history_fast(site: Site, ending: Event) -> None:
    """Scans store flows but leave their roll-ups to whoever will ask."""
    while not ending.is_set():
        with suppress(OddwireError, OSError):  # then answers are only slower
            any(ending.is_set() for _ in roll_up_steps(Room(site)))
        ending.wait(SECONDS_BETWEEN_UPKEEP)


def _listening(port: int) -> socket.socket:
    if not 0 <= port <= 0xFFFF:
        raise OddwireError(f"{port} is not a port")
    try:
        listener = socket.create_server((ADDRESS, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise OddwireError(f"cannot listen on port {port}: {cause}; choose another with --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each answer waits 40 ms for an ACK
    return listener


def _keep_private(path: Path, line: str) -> None:
    with whole_file(path, private=True) as file:
        file.write(f"{line}\n".encode())
