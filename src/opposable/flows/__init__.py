"""Maestro flows: a script picks the steps."""
