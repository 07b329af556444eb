"""A console that is open in a browser."""

from contextlib import contextmanager
from dataclasses import dataclass

from playwright.sync_api import Page, expect

from oddwire.console.serving import Console, running

expect.set_options(timeout=30_000)  # a busy machine must not fail a test


@dataclass
class Visit:
    page: Page
    console: Console
    complaints: list[str]
    """The browser's errors, breaches of the content policy among them. A test that provokes some clears them."""

    @property
    def rows(self):
        return self.page.locator(".entry")

    @property
    def selected(self):
        return self.page.locator(".entry[aria-current=true]")

    def go(self, route):
        self.page.goto(f"{self.console.url}#/{route}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)


@contextmanager
def visiting(browser, site, *, width=1280, token=True):
    """Afterwards, check that the browser had no complaint and asked no other server for anything."""
    with running(site, 0) as console, browser.new_page(viewport={"width": width, "height": 800}) as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(console.link if token else console.url)
        yield Visit(page, console, complaints)
        assert ([url for url in requests if not url.startswith((console.url, "data:"))], complaints) == ([], [])
