"""A model picks the steps."""
