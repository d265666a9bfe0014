"""The record of every run, in SQLite, with images as files."""
