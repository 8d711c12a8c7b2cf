import os

import pytest

from booktools import browser, pages


def require(found, what):
    """Skip on a reader's machine, and fail in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


# Not for the whole session: Playwright keeps an event loop running.
@pytest.fixture(scope="module")
def chromium():
    require(browser.find_chromium(), "Chromium, on PATH or named by CHROMIUM")
    with browser.chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def site():
    folder = pages.ROOT / "_build" / "html"
    require((folder / "index.html").exists(), "the built book: run make book")
    return folder


@pytest.fixture(scope="module")
def address(site):
    with browser.serve(site) as served:
        yield served
