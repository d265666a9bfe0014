"""A GTK 3 window with one of each control, run by the system's Python.

It appends what happens to it to `form.log`, so that a test can judge by the app's own word.
"""

import json
import os
import signal
import time

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("Gdk", "3.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

GLib.set_prgname("form")
window = Gtk.Window(title="Form", default_width=420)
box = Gtk.Box(orientation="vertical", spacing=3)
status = Gtk.Label(label="Ready")


def log(what, value=True, show=True):
    with open("form.log", "a") as file:
        print(json.dumps([what, value]), file=file)
    if show:
        status.set_text(f"Did {what}")


def labelled(name, widget):
    row, label = Gtk.Box(spacing=8), Gtk.Label(label=name)
    label.set_mnemonic_widget(widget)
    row.add(label)
    row.pack_start(widget, not isinstance(widget, Gtk.Switch), True, 0)
    box.add(row)
    return widget


def button(name, action, parent):
    made = Gtk.Button(label=name)
    made.connect("clicked", lambda _: action())
    parent.add(made)
    return made


def ask():
    dialog = Gtk.MessageDialog(parent=window, modal=True, text="Really?")
    dialog.add_buttons("No", Gtk.ResponseType.NO, "Yes", Gtk.ResponseType.YES)
    log("answer", dialog.run() == Gtk.ResponseType.YES)
    dialog.destroy()


def attach():
    dialog = Gtk.FileChooserDialog(title="Pick", parent=window, modal=True)
    dialog.add_buttons("Cancel", Gtk.ResponseType.CANCEL, "Open", Gtk.ResponseType.OK)
    dialog.set_default_response(Gtk.ResponseType.OK)
    if dialog.run() == Gtk.ResponseType.OK:
        log("attach", dialog.get_filename())
    dialog.destroy()


name = labelled("Name", Gtk.Entry())
name.connect("changed", lambda entry: log("name", entry.get_text(), show=False))
name.connect("activate", lambda _: ask())
password = labelled("Word", Gtk.Entry(visibility=False))
password.connect("changed", lambda entry: log("word", entry.get_text(), show=False))
colour = labelled("Colour", Gtk.ComboBoxText())
for choice in ("Red", "Green", "Blue"):
    colour.append_text(choice)
colour.set_active(0)
colour.connect("changed", lambda combo: log("colour", combo.get_active_text()))
volume = labelled("Volume", Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, 10, 1))
volume.connect("value-changed", lambda scale: log("volume", scale.get_value()))
labelled("Wi-Fi", Gtk.Switch()).connect("state-set", lambda _, on: log("wifi", on))
agree = Gtk.CheckButton(label="Agree")
agree.connect("toggled", lambda check: log("agree", check.get_active()))
box.add(agree)

buttons = Gtk.Box()
button("Ask", ask, buttons).set_tooltip_text("Opens a question")
button("Attach", attach, buttons)
button("Slow", lambda: (time.sleep(0.8), log("slow")), buttons)
button("Crash", lambda: os.kill(os.getpid(), signal.SIGKILL), buttons)
button("Never", lambda: log("never"), buttons).set_sensitive(False)
targets = [Gtk.TargetEntry.new("parcel", 0, 0)]
parcel, bin_ = button("Parcel", lambda: None, buttons), button("Bin", lambda: None, buttons)
parcel.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, targets, Gdk.DragAction.MOVE)
bin_.drag_dest_set(Gtk.DestDefaults.MOTION, targets, Gdk.DragAction.MOVE)
bin_.connect("drag-drop", lambda _, drag, *rest: (log("drop"), drag.finish(True, False, 0)))
box.add(buttons)

rows = Gtk.Box(orientation="vertical")
for number in range(1, 41):
    button(f"Row {number}", lambda number=number: log("row", number), rows)
scroller = Gtk.ScrolledWindow(min_content_height=160)
scroller.add(rows)
box.add(scroller)
box.add(status)


def obey(*_):
    """Runs what a test writes to its input."""
    code = os.read(0, 1 << 16)
    exec(code, globals())
    return bool(code)


GLib.io_add_watch(0, GLib.IO_IN, obey)
window.add(box)
window.connect("destroy", Gtk.main_quit)
window.show_all()
Gtk.main()
