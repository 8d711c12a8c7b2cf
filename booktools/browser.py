"""Open built pages in headless Chromium."""

import contextlib
import functools
import os
import shutil
import threading
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright


def find_chromium() -> str | None:
    """Return the browser named by CHROMIUM, or else one on PATH."""
    names = "chromium", "chromium-browser", "google-chrome"
    found = map(shutil.which, [os.environ.get("CHROMIUM", ""), *names])
    return next(filter(None, found), None)


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


@contextlib.contextmanager
def serve(folder: Path) -> Iterator[str]:
    """Serve a folder on loopback, and yield its address."""
    handler = functools.partial(_QuietHandler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def visit(page: Page, url: str) -> None:
    """Load a page, wait for its mathematics, and open its dropdowns."""
    response = page.goto(url)
    if response is not None and not response.ok:
        raise FileNotFoundError(url)
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")
    page.evaluate(
        "document.querySelectorAll('article details')"
        ".forEach(details => details.open = true)"
    )


def tex_errors(page: Page) -> list[str]:
    """Return broken formulas. An unknown macro is only drawn in red."""
    return page.evaluate(
        """() => [...document.querySelectorAll('article .math')]
        .filter(math => !math.querySelector('mjx-container') ||
            math.querySelector('[data-mjx-error], [fill="red"]'))
        .map(math => math.textContent)"""
    )
