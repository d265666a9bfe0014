"""Stored runs, in real Chromium."""

import time

from playwright.sync_api import expect

from opposable.core.records import Event, Happening, Outcome, Request
from opposable.core.tree import App
from tests.dashboard.runs import failed_sign_in, written

MARKUP = "</script><!--<img src=x onerror=\"document.title='run'\"> {x} ${y} %s 🙁 שלום"


def exported(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="HTML").click()
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path.as_uri()


def test_from_an_empty_list_to_a_failed_request_by_keyboard(dashboard, page, tmp_path):
    page.goto(dashboard.link)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    failed_sign_in()
    expect(page.locator("a.row")).to_contain_text("FailedSign in as Ada")
    page.keyboard.press("j")
    page.keyboard.press("Enter")

    def review():
        step = page.locator(".step")
        expect(step).to_contain_text("Submit the form.")  # it opens at the failure
        expect(step.locator("[data-state=shown]")).to_have_count(2)
        expect(step.locator("rect.target")).to_be_visible()
        step.locator(".waterfall summary").click()
        expect(step.locator(".exchange")).to_contain_text('"error": "Wrong password"')
        page.keyboard.press("k")
        expect(step).to_contain_text("Enter the password.")
        expect(step).to_contain_text("None began in this step.")

    review()
    page.goto(exported(page, tmp_path))
    review()


def test_search_and_a_flaky_flows_history(dashboard, journal, page):
    for outcome in (Outcome.OK, Outcome.FAILED, Outcome.OK):
        written(journal, outcome, ["tap 'Pay'"], title="Checkout", source="/flows/checkout.yaml")
    written(journal, kind="mcp", steps=["tap 'Wi-Fi'"])
    page.goto(dashboard.link)
    rows = page.locator("a.row")
    expect(rows).to_have_count(4)
    page.keyboard.press("/")
    page.keyboard.type("wi-fi")
    expect(rows).to_have_count(1)
    page.get_by_role("button", name="Flaky").click()
    page.get_by_text("Clear the search").click()
    rows.filter(has_text="Flaky").first.click()
    page.locator(".history").get_by_label("Failed").click()
    expect(page.locator(".head .badge")).to_have_text(["Failed", "Flaky"])
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.keyboard.press("t")
    page.reload()
    expect(page.locator("body")).not_to_have_css("background-color", light)


def test_a_long_run_can_be_walked_to_its_end(dashboard, journal, page):
    steps = [f"tap {number}" for number in range(1000)]
    steps[700] = {"title": "the bad one", "outcome": Outcome.REFUSED}
    page.goto(f"{dashboard.link}#/runs/{written(journal, steps=steps)}")
    chosen = page.locator(".steps [aria-current]")
    expect(chosen).to_have_text("tap 0")
    for key, title in (("f", "the bad one"), ("End", "tap 999"), ("k", "tap 998")):
        page.keyboard.press(key)
        expect(chosen).to_have_text(title)
        expect(chosen).to_be_in_viewport()
    page.locator(".strip [data-outcome=failed]").click()
    page.get_by_text("tap 701").click()
    expect(page.locator(".step h2")).to_have_text("tap 701")


def test_text_stays_text_on_the_page_and_in_its_export(dashboard, journal, page, tmp_path):
    step = dict.fromkeys(("title", "reason", "told", "device"), MARKUP)
    step |= {"app": App(MARKUP), "events": (Event(Happening.CRASH, MARKUP, MARKUP),)}
    written(journal, Outcome.FAILED, [step], title=MARKUP, source=MARKUP, summary=MARKUP)
    headers = ((MARKUP, MARKUP),)
    request = Request(time.time(), "GET", MARKUP, 0, MARKUP, 0, headers, headers, MARKUP, MARKUP)
    journal.add_requests(MARKUP, [request])
    page.goto(dashboard.link)
    page.get_by_text(MARKUP).first.click()

    def check():
        page.locator(".waterfall summary").click()
        expect(page.locator(".exchange pre")).to_have_text([MARKUP, MARKUP])
        for place in ("h1", ".summary", ".steps .title", "blockquote", ".lines", ".events pre"):
            expect(page.locator(place)).to_have_text(MARKUP)
        assert page.locator("main img").count() == 0
        assert page.title() == f"{MARKUP} · Opposable"

    check()
    page.goto(exported(page, tmp_path))
    check()
