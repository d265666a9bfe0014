"""A window with no accessibility tree. What is pressed is appended to the file named."""

import sys
import tkinter as tk
from tkinter import ttk

root = tk.Tk()
root.title("Orders")
root.option_add("*Font", "{DejaVu Sans} -14")
status = tk.Label(root, text="Nothing chosen yet")
status.pack(padx=60, pady=20)


def press(name):
    with open(sys.argv[1], "a", encoding="utf-8") as file:
        print(name, file=file)
    status["text"] = f"You chose {name}"


row = tk.Frame(root)
row.pack(padx=20, pady=20)
for name in ("Save", "Save as", "Don't save", "取消"):
    tk.Button(row, text=name, command=lambda name=name: press(name)).pack(side="left")
tabs = ttk.Notebook(root)
tabs.pack(fill="x")
for name in ("General", "Advanced", "About"):
    tabs.add(ttk.Frame(tabs, height=20), text=name)
root.mainloop()
