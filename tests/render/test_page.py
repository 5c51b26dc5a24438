"""The report, in a real browser where there is one."""

import json
import re
import shutil

import pytest

import mdpdsl
from mdpdsl import SpecError, load, loads
from tests.small_specs import CORNER, COUNTER, RACING, SEESAW

pytest.importorskip("matplotlib")

MARKUP = "</script><img src=x onerror=document.title=1>"
HOSTILE = f"""
# </pre><!-- $name ${{data}}
discount 1/2
states "{MARKUP}", "a-inf&amp;"
transitions:
    "{MARKUP}", "<b>go</b>" -> "a-inf&amp;" reward 1
    "a-inf&amp;", "<!--" -> "{MARKUP}"
expect V("{MARKUP}") > 0
"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a model's report. Afterwards, the page must have asked for nothing else, and logged no error."""
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or events.append(request.url))
    page.on("pageerror", events.append)
    page.on("console", events.append)

    def open_report(model, **options):
        mdpdsl.report(model, path, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


def cells(page):
    return [" ".join(text.split()) for text in page.locator("#states button").all_inner_texts()]


def sums(page):
    return " ".join(page.inner_text("#sums").split())


def test_the_page_has_every_part(opened):
    page = opened(loads(RACING + "expect V(cool) == 7/2"))
    assert "agree on V* and the policy; 1 claim holds" in page.inner_text(".verdict")
    assert page.evaluate("document.querySelector('#picture img').naturalWidth") > 500
    assert page.locator("#values mfrac").first.text_content() == "72"
    assert "V(cool) == 7/2" in page.inner_text("#check")
    assert page.locator("#spec pre").text_content().startswith(RACING)
    assert "transitions" in page.locator("#spec [class^=k]").all_inner_texts()


def test_the_slider_steps_through_value_iteration(opened):
    page = opened(loads(RACING))
    assert cells(page) == ["cool 3.5 fast", "warm 2.5 slow", "overheated 0.0"]
    page.fill("#step", "1")
    assert cells(page) == ["cool 2 fast", "warm 1 slow", "overheated 0"]
    page.click("#forward")
    page.get_by_role("button", name="warm").click()
    assert page.inner_text("#title") == "After 2 sweeps."
    assert "Q(slow) = 7/4 = 1.75bestplayed = 1 + 1/2 × [1/2 × 2cool + 1/2 × 1warm]" in sums(page)
    assert "Q(fast) = −10 = −10 + 1/2 × 0overheated" in sums(page)


def test_policy_iteration(opened):
    page = opened(loads(RACING))
    page.select_option("#method", "Policy iteration")
    assert cells(page) == ["cool 2 slow", "warm 2 slow", "overheated 0"]
    assert "Q(slow) = 2played" in sums(page) and "Q(fast) = 3best" in sums(page)
    page.click("#forward")
    assert "stable" in page.inner_text("#note")


def test_a_keyboard_is_enough(opened):
    page = opened(loads(CORNER))
    for key in "Tab", "Tab", "Tab", "Home", "ArrowRight":
        page.keyboard.press(key)
    assert page.inner_text("#title") == "After 1 sweep."
    for key in "End", "Tab", "Tab", "ArrowDown", "ArrowRight", "ArrowRight", "ArrowRight":
        page.keyboard.press(key)
    assert sums(page).startswith("row=1, col=2 V = −1")
    assert cells(page)[:3] == ["−4 ↓→", "−3 ↓→", "−2 ↓"]
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.id") == "sums"


def test_a_phone_needs_no_sideways_scrolling(opened):
    page = opened(load("example:cliff_walking"))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert min(page.locator("#states button").first.bounding_box()[side] for side in ("width", "height")) >= 44


def test_names_stay_text(opened):
    page = opened(loads(HOSTILE, name="<i>x.mdp"))
    assert page.title() == "<i>x.mdp" and page.locator("img").count() == 1 and page.locator("i").count() == 0
    assert [cell.rpartition(" ")[2] for cell in cells(page)] == ["<b>go</b>", "<!--"]
    assert sums(page).startswith(MARKUP) and "a-inf&amp;" in sums(page)
    assert page.locator("#spec pre").text_content() == HOSTILE


def test_a_horizon_steps_backward(opened):
    page = opened(loads(COUNTER))
    assert cells(page) == ["0 6 add", "1 ·", "2 ·", "3 ·"]
    page.fill("#step", "0")
    assert cells(page) == ["0 0", "1 2", "2 4", "3 6"]


def test_average_and_a_given_policy(opened):
    assert "gain = 2, bias = −1/2" in sums(opened(loads(SEESAW)))
    assert "V = 2 " in sums(opened(loads(RACING), policy="careful"))


def test_a_sum_with_time_charges_the_gain_for_the_duration(opened):
    page = opened(loads("average\nstates a\naction go:\n    duration 3\n    reward 6"))
    assert "gain = 2, bias = 0 Q(go) = 0" in sums(page) and "= 6 − gain × 3 + 0a" in sums(page)


def test_a_long_sum_keeps_its_likeliest_outcomes(opened):
    page = opened(loads("discount 1/2\nstate x in 0..15\naction go: x' ~ binomial(15, 1/2)"))
    assert page.locator("#sums sub").all_inner_texts() == [str(x) for x in range(2, 14)] and "+ 4 more]" in sums(page)


def test_a_large_model_makes_a_small_page():
    page = mdpdsl.report(loads(CORNER + "start (20, 20)", {"n": 40}), budget=0.3)
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert len(page) < 600_000 and "(20, 20)" in data["labels"] and "of the 1,600 states" in data["part"]


def test_the_banner_leads_to_a_failed_claim_and_no_folder_is_named(opened, tmp_path):
    (spec := tmp_path / "racing.mdp").write_text(RACING + "expect V(cool) == 4")
    assert not mdpdsl.report(spec).ok
    page = opened(spec)
    assert "1 of 1 claim fails" in page.inner_text(".verdict") and "agree" not in page.inner_text(".verdict")
    page.click(".verdict a")
    assert page.inner_text(":target").startswith("racing.mdp:") and tmp_path.name not in page.content()


def test_one_step_is_shown_throughout_after_back(opened):
    page = opened(load("example:world_4x3"))
    page.select_option("#method", "Policy iteration")
    page.click("#forward")
    page.goto("data:text/plain,elsewhere")
    page.go_back()
    cell = page.get_by_role("button", name="x=1, y=1")
    cell.click()
    in_the_panel = float(re.search(r"V = .*?(0\.\d+)", sums(page))[1])
    assert float(cell.inner_text().split()[0]) == pytest.approx(in_the_panel, abs=5e-4)
    assert page.get_attribute("#step", "aria-valuetext") + "." == page.inner_text("#title")
    page.focus("#step")
    page.keyboard.press("Home")
    assert page.inner_text("#title") in ("Policy 0.", "Before the first sweep.")


def test_the_slider_reaches_every_stage_or_says_what_it_skips(opened):
    page = opened(load("example:racing_car", horizon=52))
    page.fill("#step", "51")
    assert (page.inner_text("#title"), page.inner_text("#gap")) == ("Stage 1.", "") and "Q(fast)" in sums(page)
    assert opened(loads(RACING)).inner_text("#gap") == "The slider skips from sweep 30 to the solution."


def test_a_state_is_found_with_its_played_action_first(opened):
    page = opened(load("example:gambler", {"goal": 40}))
    page.fill("#find", "20")
    assert " ".join(page.inner_text("[aria-pressed=true]").split()) == "20 0.400 20 or 0"
    assert page.inner_text("#sums .action").startswith("Q(stake(20))")


def test_a_large_board_keeps_its_headings_and_nothing_is_cut_off_unmarked(opened):
    page = opened(loads(CORNER.replace("discount 1", "discount 0.9"), {"n": 14}), budget=0.01)
    assert "--" not in page.inner_text("#values")
    page.set_viewport_size({"width": 390, "height": 700})
    page.fill("#find", "(13, 12)")
    board = page.locator("#states").bounding_box()
    column, row = page.locator("#states .heading th").last, page.locator("#states tr:last-child th")
    assert column.bounding_box()["y"] >= board["y"] and row.bounding_box()["x"] >= board["x"]
    page.wait_for_selector("#values .more")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, less its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate("document.documentElement.scrollWidth") <= 718


def test_a_page_says_what_was_changed_and_decides_the_claims_as_written():
    page = mdpdsl.report(loads("const k = 1\n" + RACING + "expect V(cool) == 7/2 * k", {"k": "-0.2"}, average=True))
    assert page.ok and "Changed from the spec as written: k = -0.2, average = true." in page


def test_it_never_overwrites_its_spec_or_guesses_a_format(tmp_path):
    (spec := tmp_path / "spec.html").write_text(RACING)
    with pytest.raises(SpecError, match="overwrite"):
        mdpdsl.report(spec, spec)
    with pytest.raises(SpecError, match="end the name in"):
        mdpdsl.report(spec, tmp_path / "page.docx")
    assert list(tmp_path.iterdir()) == [spec] and spec.read_text() == RACING
