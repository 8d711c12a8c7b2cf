"""The built site, as a reader's browser sees it."""

import functools
import json
import os
import re
from importlib.util import find_spec
from urllib.parse import unquote, urlsplit

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import pulib
from booktools import browser, pages, plain, repository

PHONE = {"width": 390, "height": 800}
DESKTOP = {"width": 1400, "height": 900}
OTHER_PAGES = ["search", "genindex", "py-modindex"]
chromium_only = pytest.mark.skipif(
    os.environ.get("BOOK_BROWSER") == "firefox",
    reason="Playwright cannot put an ordinary Firefox in dark mode",
)


@functools.cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@functools.cache
def anchors(path):
    return {tag["id"] for tag in parsed(path).select("[id]")}


def assert_no_sideways_scroll(page):
    for size in PHONE, DESKTOP:
        page.set_viewport_size(size)
        width = page.evaluate("document.documentElement.scrollWidth")
        assert width <= size["width"]


# What a reader would have to scroll sideways for. Only code may be so wide.
HIDDEN = """() => [...document.querySelectorAll(
    'article :is(.math mjx-container > svg, table, .cell_output pre)')]
    .filter(e => e.scrollWidth > e.clientWidth + 1 && e.tagName == 'PRE' ||
        e.getBoundingClientRect().right > document.querySelector('article')
            .getBoundingClientRect().right + 1)
    .map(e => (e.closest('.math') ?? e).textContent.trim().slice(0, 60))"""
SHRUNK = """() => [...document.querySelectorAll(
    'article div.math mjx-container > svg')].flatMap(svg => {
    const scale = svg.getBoundingClientRect().width / svg.width.baseVal.value;
    const math = svg.closest('.math');
    const name = math.id || math.textContent.trim().slice(0, 60);
    const percent = Math.floor(100 * scale);
    return percent < 70 ? `${name} is shrunk to ${percent}%` : [];
})"""
SCROLLING = """() => [...document.querySelectorAll('article pre')]
    .filter(pre => pre.scrollWidth > pre.clientWidth + 1)
    .map(pre => pre.textContent.split('\\n')
        .reduce((a, b) => b.length > a.length ? b : a))
    .map(line => `${line.length} columns scroll: ${line}`)"""


@pytest.mark.parametrize("name", pages.listed())
def test_page(page, name):
    browser.visit(page, f"/chapters/{name}.html")
    page.evaluate("new Promise(done => requestAnimationFrame(done))")
    assert page.evaluate(HIDDEN) == []
    assert browser.tex_errors(page) == []
    assert page.locator("article img:not([alt]), img[alt='']").count() == 0
    assert_no_sideways_scroll(page)

    shown = page.locator("article .eqno").all_text_contents()
    in_notebook = plain.equation_numbers(name).values()
    assert [n.strip("()#") for n in shown] == list(in_notebook)

    for slider in page.locator(".pulib-slider").all():
        picture = slider.locator("img:visible")
        for knob in slider.locator("input").all():
            knob.press("Home")
            first = picture.get_attribute("src")
            label = knob.get_attribute("aria-valuetext")
            knob.press("End")
            assert picture.get_attribute("src") != first
            assert knob.get_attribute("aria-valuetext") != label


@pytest.mark.parametrize("name", pages.listed())
def test_formulas_stay_readable_and_code_fits(page, name):
    browser.visit(page, f"/chapters/{name}.html")
    shrunk = page.evaluate(SHRUNK)
    page.set_viewport_size({"width": 1280, "height": 800})
    browser.visit(page, f"/chapters/{name}.html")  # a resize is animated
    faults = shrunk + page.evaluate(SCROLLING)
    assert not faults, "\n".join(faults)


def test_79_columns_fit_in_a_solution(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    browser.visit(page, f"/chapters/{pages.numbered()[0]}.html")
    code = page.locator(".solution .cell_input pre").first
    for columns, scrolls in (79, False), (120, True):
        code.evaluate("(pre, text) => pre.textContent = text", "m" * columns)
        assert any("mmm" in s for s in page.evaluate(SCROLLING)) == scrolls


@pytest.mark.parametrize("name", pages.listed())
def test_no_markup_is_left_in_the_prose(site, name):
    article = parsed(site / "chapters" / f"{name}.html").article
    verbatim = {"pre", "code", "script", "style"}
    left = [
        text
        for text in article.find_all(string=re.compile(r"[$`]|\*\*\w"))
        if not verbatim & {tag.name for tag in text.parents}
        and not text.find_parent(class_="math")
    ]
    assert left == []


@pytest.mark.parametrize("name", OTHER_PAGES)
def test_generated_page(page, name):
    browser.visit(page, f"/{name}.html")
    assert_no_sideways_scroll(page)


def test_the_tex_check_can_fail(page):
    browser.visit(page, "/chapters/notation.html")
    broken = [r"\(\nosuchmacro\)", r"\(\frac{1}\)"]
    page.evaluate(
        """async formulas => {
            for (const tex of formulas) document.querySelector('article')
                .insertAdjacentHTML('beforeend', `<p class="math">${tex}</p>`);
            await MathJax.typesetPromise();
        }""",
        broken,
    )
    assert len(browser.tex_errors(page)) == len(broken)


def test_every_link_leads_somewhere_and_pages_are_small(site):
    broken = []
    for path in site.rglob("*.html"):
        if "_static" in path.parts:
            continue
        assert path.stat().st_size < 2_000_000
        for link in parsed(path).select("a[href]"):
            url = urlsplit(link["href"])
            if url.scheme:
                continue
            target = (path.parent / url.path).resolve() if url.path else path
            if not target.exists() or (
                url.fragment and unquote(url.fragment) not in anchors(target)
            ):
                broken.append((path.name, link["href"]))
    assert broken == []


@pytest.mark.parametrize("name", [*filter(pages.has_code, pages.listed())])
def test_weight_download_and_launch(site, name):
    path = site / "chapters" / f"{name}.html"
    images = parsed(path).select("img[src*='_images/']")
    files = [path, *(path.parent / image["src"] for image in images)]
    assert sum(file.stat().st_size for file in files) < 2_000_000

    download = parsed(path).select_one("a.btn-download-notebook-button")
    notebook = json.loads((path.parent / download["href"]).read_bytes())
    assert any(cell["cell_type"] == "code" for cell in notebook["cells"])

    ours = repository.binder_url(repository.url(), name)
    links = [a["href"] for a in parsed(path).select("a[href*=mybinder]")]
    assert links == ([ours] if ours else [])


def test_chapters_and_api_link_both_ways(site):
    api = parsed(site / "chapters" / "api.html")
    entry = api.find(id="pulib.PUSB").parent
    assert "sigma_, reg_" in entry.text
    for name in filter(pages.has_code, pages.numbered()):
        chapter = parsed(site / "chapters" / f"{name}.html")
        assert chapter.select("a[href^='api.html#']"), name
        if chapter.select("a[href='api.html#pulib.PUSB']"):
            assert entry.select(f"a[href='{name}.html']"), name
    assert entry.select("a[href='07_pusb_whole.html']")


def test_every_api_entry_links_to_a_chapter(site):
    api = parsed(site / "chapters" / "api.html")
    entries = api.select("dl.py.class, dl.py.function")
    assert len(entries) >= 80
    lessons = {f"{name}.html" for name in pages.numbered()}
    assert [
        entry.dt["id"]
        for entry in entries
        if not lessons & {link["href"] for link in entry.select("a[href]")}
    ] == []


def test_the_api_has_every_public_name(site):
    listed = anchors(site / "chapters" / "api.html")
    for name in pulib.__all__:
        assert {f"pulib.{name}", f"module-pulib.{name}"} & listed, name


def test_signatures_show_no_address_and_no_private_field(site):
    for signature in parsed(site / "chapters" / "api.html").select("dt.sig"):
        assert not re.search(r"<|[( ]_\w", signature.text)


def test_the_root_leads_to_the_front_page(page):
    page.goto("/index.html")
    page.wait_for_url("**/chapters/index.html")


def test_the_sidebar_shows_the_current_page(page):
    page.set_viewport_size({"width": 1400, "height": 700})
    browser.visit(page, "/chapters/contributing.html")
    expect(page.locator(".bd-sidebar-primary a.current")).to_be_in_viewport()


def test_the_phone_menu_opens(page):
    browser.visit(page, "/chapters/index.html")
    link = page.locator(".bd-sidebar-primary a[href='glossary.html']")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    page.wait_for_url("**/glossary.html")


def test_the_contents_drawer_closes_after_a_tap(page):
    browser.visit(page, "/chapters/troubleshooting.html")
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog[open] a[href='#the-fit']").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#the-fit > h2")).to_be_in_viewport()


def test_a_long_inline_formula_is_shown_whole(page):
    browser.visit(page, "/chapters/notation.html")
    page.locator("article section > p").first.evaluate(
        r"""async p => {
            const tex = `\\(${'x+'.repeat(25)}1\\)`;
            p.innerHTML = `<span class="math">${tex}</span>`;
            await MathJax.typesetPromise([p]);
        }"""
    )
    assert page.evaluate(HIDDEN) == []


def test_headings_shrink_with_depth_on_a_phone(page):
    browser.visit(page, "/chapters/troubleshooting.html")
    size = "heading => parseFloat(getComputedStyle(heading).fontSize)"
    h1, h2, h3 = (
        page.locator(f"article section > h{level}").first.evaluate(size)
        for level in (1, 2, 3)
    )
    assert h1 > h2 > h3


def test_a_wide_table_becomes_cards_only_where_it_must(page):
    browser.visit(page, "/chapters/troubleshooting.html")
    table = page.locator("article table").first
    table.locator("td").first.evaluate("td => td.append('m'.repeat(24))")
    page.set_viewport_size(PHONE | {"width": 380})
    expect(table.locator("td").nth(1)).to_contain_text(
        "meaning", use_inner_text=True
    )
    page.set_viewport_size(DESKTOP)
    expect(table.locator("thead")).to_be_visible()
    expect(table.locator("td").nth(1)).not_to_contain_text(
        "meaning", use_inner_text=True
    )


def test_a_copied_example_runs(page):
    page.set_viewport_size(DESKTOP)
    browser.visit(page, "/chapters/api.html")
    page.locator(".doctest .copybtn").first.wait_for(state="attached")
    copied = page.evaluate(
        """() => {
            const copied = [];
            document.addEventListener('copy', () =>
                copied.push([...document.querySelectorAll('textarea')].pop().value));
            document.querySelectorAll('.doctest .copybtn')
                .forEach(button => button.click());
            return copied;
        }"""
    )
    assert len(copied) >= 10
    for code in copied:
        needs_download = "fetch(" in code
        lacks_torch = "import torch" in code and not find_spec("torch")
        if not needs_download and not lacks_torch:
            exec(code, {})


@chromium_only
def test_figures_follow_dark_mode(page):
    page.emulate_media(color_scheme="dark")
    browser.visit(page, "/chapters/index.html")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    figure = page.locator("figure img:visible").first
    expect(figure).to_have_css("filter", re.compile("invert"))


@chromium_only
def test_dark_mode_prints_as_light_mode_does(page):
    looks = {}
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        browser.visit(page, "/chapters/01_without_negatives.html")
        page.evaluate(
            """() => addEventListener('beforeprint', () => {
                const style = s => getComputedStyle(document.querySelector(s));
                window.look = [style('.math svg').color,
                               style('figure img').filter];
            })"""
        )
        page.pdf(page_ranges="1")
        looks[scheme] = page.evaluate("look")
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
    assert looks["dark"] == looks["light"]
