"""Boxes that hide their overflow, and scroll by listening for the wheel."""

import pytest

ROWS = "".join(f"<div style='height:30px' role=option>Row {n}.</div>" for n in range(40))
BOX = f"<div id=box style='height:200px;overflow:hidden'><div id=rows>{ROWS}</div></div>"
MOVES = {
    "scrollTop": "box.scrollTop = y",
    "transform": "rows.style.transform = `translateY(${-y}px)`",
}


def wheeled(listener="box", move="scrollTop"):
    return f"""<div id=wrapper>{BOX}</div><script>let y = 0;
        {listener}.addEventListener('wheel', (e) => {{ e.preventDefault();
        y = Math.max(0, Math.min(1000, y + e.deltaY)); {MOVES[move]} }})</script>"""


@pytest.mark.parametrize(("listener", "move"), [("box", "scrollTop"), ("wrapper", "transform")])
def test_it_scrolls_to_its_end_and_back(browser, show, listener, move):
    assert "5 screens below" in show(wheeled(listener, move))
    browser.do("scroll", value="down", expect="Row 39.")
    assert "5 screens above" in browser.look().text
    browser.do("scroll", value="up", expect="Row 0.")


def test_select_finds_an_option_far_down(browser, show):
    show(
        "<button role=combobox id=b aria-label=Year onclick='wrapper.hidden=false'></button>"
        f"{wheeled()}<script>wrapper.hidden = true; rows.onclick = (e) => "
        "{ wrapper.hidden = true; b.after('Chose ' + e.target.textContent) }</script>"
    )
    browser.do("select", label="Year", value="Row 20.", expect="Chose Row 20.")


def test_the_page_scrolls_past_it(browser, show):
    show(f"<div style='height:300px'></div>{wheeled()}<p style='margin-top:700px'>The end")
    browser.do("scroll", value="down", expect="The end")
    assert browser.do("scroll", value="up", expect="Row 0.").ok


@pytest.mark.parametrize("listener", ["window", "document.body", "tall"])
def test_a_box_that_only_clips_is_no_scroller(show, listener):
    text = show(
        f"<div id=tall style='height:600px'>{BOX}</div>"
        f"<script>{listener}.addEventListener('wheel', () => {{}})</script>"
    )
    assert "Row 0." in text and "below" not in text
