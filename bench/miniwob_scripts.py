"""A script for each kind of MiniWoB++ task. `page` is a `bench.miniwob.Player`."""

import re
from datetime import datetime

SCRIPTS = {}


def script(function):
    SCRIPTS[function.__name__.replace("_", "-")] = function
    return function


def exactly(text):
    return rf'{re.escape(text)}"?(?:$| \(| \[)'


def fill(page, *values):
    for field, value in zip(page.controls("field|password"), values, strict=True):
        page.do("type", field, value)


def pick_day(page, date):
    """In the jQuery UI calendar that is open."""
    wanted = datetime.strptime(date, "%m/%d/%Y")
    month = r"^([A-Z][a-z]+ \d{4})$"
    while (shown := datetime.strptime(page.read(month), "%B %Y")) != wanted.replace(day=1):
        page.tap("Prev" if shown > wanted else "Next")
    page.tap(page.controls(exactly(str(wanted.day)))[0])


def seek_link(page, word, sections):
    for section in [None, *sections]:
        if section:
            page.tap(section)
        if links := page.controls(exactly(word)):
            return page.tap(links[0])
    raise LookupError(word)


@script
def click_button(page):
    page.tap(page.controls(exactly(page.read(r'Click on the "(.+)" button')))[0])


@script
def click_link(page):
    seek_link(page, page.read(r'the link "(.+)"'), [])


@script
def click_checkboxes(page):
    names = page.read(r"Select (.+) and click")
    page.tap(*([] if names == "nothing" else names.split(", ")), "Submit")


@script
def click_option(page):
    page.tap(page.read(r"Select (.+) and click"), "Submit")


@script
def choose_list(page):
    page.do("select", page.controls("select")[0], page.read(r"Select (.+) from the list"))
    page.tap("Submit")


@script
def click_scroll_list(page):
    for name in page.read(r"Select (.+) from the scroll list").split(", "):
        page.do("select", name, name)
    page.tap("Submit")


@script
def enter_password(page):
    fill(page, *[page.read(r'password "(.+)" into')] * 2)
    page.tap("Submit")


@script
def enter_date(page):
    month, day, year = page.read(r"Enter (\d+)/(\d+)/(\d+)")
    fill(page, f"{year}-{month}-{day}")
    page.tap("Submit")


@script
def enter_time(page):
    fill(page, f"{datetime.strptime(page.read(r'Enter (.+) as the time'), '%I:%M %p'):%H:%M}")
    page.tap("Submit")


@script
def login_user(page):
    fill(page, *page.read(r'username "(.+)" and the password "(.+)" into'))
    page.tap("Login")


@script
def click_dialog(page):
    page.tap("Close")


@script
def click_tab_2(page):
    seek_link(page, page.read(r'the link "(.+)"'), page.controls("tab Tab")[1:])


@script
def click_collapsible_2(page):
    seek_link(page, page.read(r'the link "(.+)"'), page.controls("tab Section"))


@script
def click_menu(page):
    *parents, last = page.read(r"^Select (.+)").split(">")
    for name in parents:
        page.do("hover", name)
    page.tap(last)


@script
def navigate_tree(page):
    name, opened = page.read(r'named "(.+)"'), set()
    while not page.controls(exactly(name)):
        folder = [number for number in page.controls("hitarea") if number not in opened].pop()
        opened.add(folder)
        page.tap(folder)
    page.tap(page.controls(exactly(name))[0])


@script
def use_autocomplete(page):
    start, end = page.read(r'starts with "(.+?)"(?: and ends with "(.+)")?')
    fill(page, start)
    page.tap(page.controls(f"{re.escape(start)}.*(?<={re.escape(end or '')})$")[0], "Submit")


@script
def use_slider(page):
    wanted = int(page.read(r"Select (-?\d+) with"))
    page.tap("slider")
    while (now := int(page.read(r'^"(-?\d+)"$'))) != wanted:
        page.press(*["left" if now > wanted else "right"] * abs(now - wanted))
    page.tap("Submit")


@script
def use_spinner(page):
    wanted = int(page.read(r"Select (-?\d+) with"))
    up, down = page.controls("triangle")
    page.tap(*[up if wanted > 0 else down] * abs(wanted), "Submit")


@script
def choose_date(page):
    date = page.read(r"Select (\S+) as")
    page.tap(*page.controls("field"))
    pick_day(page, date)
    page.tap("Submit")


@script
def search_engine(page):
    words, place = page.read(r'enter "(.+)" and press.* the (\d+)')
    fill(page, words)
    page.tap("Search")
    sheet, index = divmod(int(place) - 1, 3)
    if sheet:
        page.tap(str(sheet + 1))
    page.tap(page.controls("(?!field|Search|scrollable)[A-Z]")[index])


@script
def email_inbox(page):
    task = page.read(r"^(Find the email .+)")
    sender = re.search(r"by (\w+)", task)[1]
    if icon := re.search(r"click the (\w+) icon", task):
        page.do("tap", icon[1], within=sender)
        return
    page.tap(page.controls(sender, find=sender)[0])
    if reply := re.search(r'text "(.+)"', task):
        page.tap("Reply")
        page.do("type", page.controls("field")[-1], reply[1])
    else:
        page.tap("Forward")
        page.do("type", page.controls("field")[0], re.search(r"to (\w+)\.", task)[1])
    page.tap(*page.controls("send"))


@script
def social_media(page):
    user, button = page.read(r'the user (@\w+), click on the "(.+)" button')
    if button in ("Reply", "Retweet", "Like"):
        page.do("tap", button, within=user)
    else:
        page.do("tap", "more", within=user)
        page.tap(page.controls(button, find=button)[0])


@script
def read_table(page):
    fill(page, page.read(rf"^{page.read(r'the value of (.+) into')} · (.+)"))
    page.tap("Submit")


@script
def simple_algebra(page):
    left, sign, right, total = page.read(r'^"?(\w+) ([+-]) (\w+) = (-?\d+)')
    known, total = int(right if left == "x" else left), int(total)
    answer = total - known if sign == "+" else total + known if left == "x" else known - total
    fill(page, str(answer))
    page.tap("Submit")


@script
def copy_paste(page):
    (source,), (target,) = page.controls("field.* = "), page.controls("field(?!.* = )")
    for field, chords in ((source, ("ctrl+a", "ctrl+c")), (target, ("ctrl+v",))):
        page.tap(field)
        page.press(*chords)
    page.tap("Submit")


@script
def drag_box(page):
    page.do("drag", "s", to="L")
    page.tap("Submit")


@script
def guess_number(page):
    low, high = 0, 9
    while True:
        guess = (low + high) // 2
        fill(page, str(guess))
        answer = page.do("tap", "Submit")
        if "START" in answer:
            return
        low, high = (guess + 1, high) if "higher" in answer else (low, guess - 1)


@script
def phone_book(page):
    name, detail = page.read(r"Find (\w+) in .* their (\w+)")
    while not re.search(rf"^{name}\b", page.look(), re.M):
        page.tap(">")
    page.tap(int(page.read(rf"^{detail.title()}:\n(\d+)")))


@script
def multi_layouts(page):
    genre, director, year = page.read(r"for (.+) movies directed by (.+) from year (\d+)")
    for name, value in (("Genre", genre), ("Director", director), ("Year|Date", year)):
        page.do("type", page.controls(f"field .*(?i:{name})")[0], value)
    page.tap(page.controls("Search|Submit|Go")[0])


@script
def terminal(page):
    extension = page.read(r"delete a file (?:ending with the extension (\S+)|(that has no))")[0]
    page.do("type", value="ls\n")
    files = page.read(r"user\$ ls · (.+?) · ").split()
    name = next(
        name for name in files if (name.endswith(extension) if extension else "." not in name)
    )
    page.do("type", value=f"rm {name}\n")


@script
def book_flight(page):
    kind, *airports, date = page.read(r"Book the (\w+) .* from: (.+) to: (.+) on (\S+)\.")
    for field, airport in zip(("From:", "To:"), airports, strict=True):
        page.do("type", field, airport)
        page.tap(page.controls(rf"(?!field).*{re.escape(airport)}")[0])
    page.tap(page.controls("field")[-1])
    pick_day(page, date)
    page.tap("Search")
    offers = re.findall(r"^(\d+) Book flight for \$(\d+)", page.look("Book flight"), re.M)
    times = dict.fromkeys(re.findall(r"(\d+)h (\d+)m", page.look("Duration")))
    costs = [
        int(price) if kind == "cheapest" else 60 * int(hours) + int(minutes)
        for (_, price), (hours, minutes) in zip(offers, times, strict=True)
    ]
    page.tap(int(offers[costs.index(min(costs))][0]))
