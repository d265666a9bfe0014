"""A GTK 4 window with the widgets that its tree describes wrongly, run by the system's Python."""

import gi

gi.require_version("Gtk", "4.0")
from gi.repository import GLib, Gtk  # noqa: E402

status = Gtk.Label(label="Ready")


def column(*widgets):
    box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
    for widget in widgets:
        box.append(widget)
    return box


def button(name):
    made = Gtk.Button(label=name)
    made.connect("clicked", lambda _: status.set_text(f"Got {name}"))
    return made


colour = Gtk.DropDown.new_from_strings(["Red", "Green"])
colour.update_property([Gtk.AccessibleProperty.LABEL], ["Colour"])
pages = Gtk.Notebook()
for name in ("One", "Two"):
    pages.append_page(Gtk.Label(label=f"page {name.lower()}"), Gtk.Label(label=name))
rows = column(*(button(f"Row {number}") for number in range(30)))
content = column(
    Gtk.Entry(),
    Gtk.Entry(visibility=False, text="hunter22"),
    colour,
    Gtk.MenuButton(label="More", popover=Gtk.Popover(child=button("Inside"))),
    pages,
    Gtk.ScrolledWindow(child=rows, min_content_height=100),
    status,
)
Gtk.Window(title="Four", child=content, default_width=400).present()
GLib.MainLoop().run()
