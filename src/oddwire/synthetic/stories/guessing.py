"""Password guessing, and the jobs and people that fail to log in for innocent reasons."""

from oddwire.synthetic.pacing import paced
from oddwire.synthetic.traffic import Traffic

GUESSER, SPRAYER, FORM_GUESSER, JOB, WATCHER = (f"10.8.4.{number}" for number in range(21, 26))
SHELL_SERVER, FTP_SERVER, WIKI = "10.8.4.2", "10.8.4.3", "10.8.4.4"


def ssh_session(traffic: Traffic, time: float, client: str, server: str, received: int = 2700) -> None:
    request, response = (b"SSH-2.0-Example\r\n" + traffic.random.randbytes(size) for size in (1500, received))
    traffic.connect(time, client, server, 22, request, response)


def ftp_login(traffic: Traffic, time: float, client: str, server: str, user: str, accepted: bool = False) -> None:
    verdict = b"230 Welcome" if accepted else b"530 Login incorrect"
    lines = [b"220 FTP ready", f"USER {user}".encode(), b"331 Password required", b"PASS example", verdict]
    turns = [(1 - turn % 2, 0.0, line + b"\r\n") for turn, line in enumerate(lines)]
    traffic.converse(time, client, server, 21, turns)


def web_request(traffic: Traffic, time: float, client: str, server: str, line: str, status: int, size: int = 0) -> None:
    request = f"{line} HTTP/1.1\r\nHost: wiki.example\r\nContent-Length: 0\r\n\r\n"
    response = f"HTTP/1.1 {status} -\r\nContent-Length: {size}\r\n\r\n{'.' * size}"
    traffic.connect(time, client, server, 80, request.encode(), response.encode())


def ssh_guessing(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 2000, 60, 2 * slower, jitter):
        ssh_session(traffic, time, GUESSER, SHELL_SERVER)


def ftp_guessing(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for turn, time in enumerate(paced(traffic, 2400, 60, 2 * slower, jitter)):
        ftp_login(traffic, time, GUESSER, FTP_SERVER, "admin", accepted=turn == 59)


def spraying(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for turn, time in enumerate(paced(traffic, 600, 20, 20 * slower, jitter)):
        ftp_login(traffic, time, SPRAYER, FTP_SERVER, f"user{turn}")


def form_guessing(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 5000, 100, 0.2 * slower, jitter):
        web_request(traffic, time, FORM_GUESSER, WIKI, "POST /login", 200)


def stale_password(traffic: Traffic) -> None:
    for time in range(0, 3600, 60):
        ftp_login(traffic, time, JOB, FTP_SERVER, "backup")


def port_checks(traffic: Traffic) -> None:
    for time in range(0, 300, 5):
        traffic.connect(time, WATCHER, SHELL_SERVER, 22, b"", b"SSH-2.0-Example\r\n")


ATTACKS = (ssh_guessing, ftp_guessing, spraying, form_guessing)
LOOK_ALIKES = (stale_password, port_checks)
