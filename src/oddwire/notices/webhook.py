"""Posts notices. No reason quotes the address, a header or the answer, since any of them may hold a secret."""

from urllib.parse import unquote, urlsplit

import urllib3
from urllib3 import exceptions

from oddwire.notices.contract import DeliveryError, Sender
from oddwire.notices.outbox import Notice

# These answers say that the server, the address or the token is at fault, so the next notice would fare no better.
NOT_THE_NOTICE = {*range(300, 400), 401, 403, 404, 405, 407, 408, 425, 429, *range(500, 600)}
A_DAY, THREE_TRIES = 86400, 2.5  # seconds
REASONS = {
    exceptions.NameResolutionError: "its name does not resolve",
    exceptions.NewConnectionError: "cannot connect",
    exceptions.TimeoutError: "no answer in time",
    exceptions.SSLError: "TLS failed; is its certificate trusted?",
    exceptions.LocationValueError: "its address is not valid",
    exceptions.HTTPError: "the connection broke",
}


class Webhook(Sender):
    def __init__(self, url: str, headers: dict[str, str], timeout: float) -> None:
        self._url, self._timeout = url, urllib3.Timeout(total=timeout)
        parts = urlsplit(url)
        login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username else None
        usual = urllib3.make_headers(user_agent="oddwire", basic_auth=login, basic_auth_encoding="utf-8")
        self._headers = urllib3.HTTPHeaderDict({**usual, "Content-Type": "application/json"})
        self._headers.update(headers)

    def send(self, notice: Notice) -> None:
        headers = {**self._headers, "Idempotency-Key": f'"{notice.key}"'}
        try:
            with urllib3.PoolManager(timeout=self._timeout, retries=False) as pool:
                answer = pool.request(
                    "POST", self._url, notice.line.encode(), headers=headers, redirect=False, preload_content=False
                )
                answer.close()
        except exceptions.HTTPError as error:
            raise DeliveryError(next(text for kind, text in REASONS.items() if isinstance(error, kind))) from None
        if not 200 <= answer.status < 300:
            raise DeliveryError(
                f"it answered {answer.status}", A_DAY if answer.status in NOT_THE_NOTICE else THREE_TRIES
            )
