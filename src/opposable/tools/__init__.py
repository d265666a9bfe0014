"""One registry of everything a model can call."""
