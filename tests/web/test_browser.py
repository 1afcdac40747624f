"""A maintainer's round, in headless Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("LINESIDE_CHROMIUM") or shutil.which("chromium")
    if not program:
        pytest.skip("chromium is not on the PATH, and LINESIDE_CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.mark.parametrize("width", [1280, 360])
def test_upload_finding_play_correct_worklist_replace(browser, client, recording, width):
    site, unit = str(client.base_url).rstrip("/"), f"轴箱 {width}"
    page = browser.new_page(viewport={"width": width, "height": 800}, locale="en")
    page.set_default_timeout(45_000)
    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda note: "Content Security" in note.text and complaints.append(note))

    def fits():
        return page.evaluate("document.documentElement.scrollWidth") <= width

    page.goto(site)
    page.get_by_role("link", name="Diagnose files").first.click()
    assert fits()
    for name, value in {"unit": unit, "rpm": "1800", "bearing": "6205"}.items():
        page.fill(f"[name={name}]", value)
    page.set_input_files("[name=files]", recording("axle.wav", seed=width))
    page.get_by_role("button", name="Diagnose").click()

    page.wait_for_url(re.compile(r"/findings/\d+"))
    expect(page.locator("section .badge")).to_have_text("Fault")
    expect(page.locator("figure svg").first).to_be_visible()
    assert fits()
    played_s = page.locator("audio").first.evaluate(
        "a => new Promise((done, fail) => {"
        " a.ontimeupdate = () => a.currentTime && done(a.currentTime); a.play().catch(fail) })"
    )
    assert played_s > 0

    page.fill("[name=label]", "inner")
    page.fill("[name=note]", "<b>spalled</b>")
    page.get_by_role("button", name="Correct: it was this fault").click()
    expect(page.get_by_text("<b>spalled</b>")).to_contain_text("inner")

    page.get_by_role("link", name="Work list").click()
    expect(page.locator("tr", has_text=unit).locator(".badge")).to_have_text("Act")
    assert fits()
    page.get_by_role("link", name=unit).click()
    expect(page.locator(".chart circle")).to_have_count(1)
    assert fits()
    page.get_by_text("Record a replacement").click()
    page.get_by_role("button", name="Record", exact=True).click()
    expect(page.locator("p > .badge").first).to_have_text("Nothing to do")

    page.get_by_role("link", name="中文").click()
    page.locator("nav a").first.click()
    expect(page.locator("h1")).to_have_text("工作清单")
    expect(page.get_by_role("link", name=unit)).to_have_count(0)
    assert not complaints
    assert all(url.startswith((site, "data:")) for url in asked)
