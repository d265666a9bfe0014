"""Pure functions from a UI tree to elements, text, diffs, matches and pictures."""
