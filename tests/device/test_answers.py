"""Rules 2 and 3: wait for the change, and say what happened."""

import pytest


def test_the_answer_is_the_change(page):
    page.open("""<h1>A long and unchanging heading</h1><button onclick="this.after('Done')">Go""")
    answer = page.do("tap", label="Go")
    assert answer.text.startswith("ok\n") and "+ Done" in answer and "heading" not in answer


def test_a_clock_neither_ends_the_wait_nor_holds_it_up(page):
    page.site.route("/slow", "Arrived", delay=0.5)
    page.open("""<p id=clock></p><button onclick="fetch('/slow').then(r => r.text())
        .then(t => this.after(t))">Go</button><script>
        setInterval(() => clock.innerText = new Date().toISOString().slice(11), 10)</script>""")
    answer = page.do("tap", label="Go")
    assert "Arrived" in answer and "still changing" not in answer


def test_a_late_change_comes_with_the_next_answer(page):
    page.open("""<h1>A long and unchanging heading</h1><button>Idle</button>
        <script>behind(() => document.body.append('Late news'))</script>""")
    page.change_behind_its_back()
    answer = page.do("tap", label="Idle")
    assert "+ Late news" in answer and "! Nothing changed" in answer


def test_going_in_circles_is_noticed(page):
    page.open("<label><input type=checkbox>Round and round</label>")
    told = [page.do("tap", label="Round and round") for _ in range(5)]
    assert ["circles" in answer for answer in told] == [False] * 4 + [True]


def test_it_stops_at_the_first_failure(page):
    page.open("""<button onclick="this.after('x')">One</button><button onclick="remove()">Two""")
    answer = page.do(
        [{"action": "tap", "label": "One", "expect": "Never", "timeout": 0.1}],
        {"action": "tap", "label": "Two"},
    )
    assert answer.text.startswith("failed: step 1 of 2") and "Two" in answer and answer.whole


def test_wait_and_gone(page):
    page.open("<p id=p>Busy</p><script>setTimeout(() => p.innerText = 'Ready', 1500)</script>")
    assert "Ready" in page.do("wait", gone="Busy")


def test_scrolling_until_it_shows_or_ends(page):
    page.open("".join(f"<p>Line {number}.</p>" for number in range(80)))
    assert page.do("scroll", value="down", expect="Line 60.").ok
    assert "no further down" in page.do("scroll", value="down", expect="Line 99.")


@pytest.mark.parametrize(
    ("field", "arrives"),
    [
        ("<input aria-label=Card maxlength=4>", False),
        ("<input aria-label=Card oninput=\"value=''\">", False),
        (
            "<input aria-label=Card oninput=\"value=value.replace(/(\\d{4})(?=\\d)/g, '$1 ')\">",
            True,
        ),
    ],
)
def test_typed_text_is_read_back(page, field, arrives):
    page.open(field)
    assert page.do("type", label="Card", value="42424242").ok is arrives


def test_failed_requests_are_named_and_the_rest_listed(page):
    page.site.route("/login", "no", status=401)
    page.site.route("/fine", "yes")
    page.open("""<button onclick="fetch('/fine'); fetch('/login', {method: 'POST'})">Go""")
    answer = page.do("tap", label="Go")
    assert "! POST /login 401" in answer and "/fine" not in answer
    assert "/fine 200" in page.query("network", "fine")


def test_a_note_is_shown_when_its_app_next_comes_to_the_front(page):
    page.open("<p>Shop</p>")
    page.do("note", value="Search is under More")
    page.do("open", value="data:text/html,Elsewhere")
    assert "unverified: Search is under More" in page.open("<p>Shop</p>")
