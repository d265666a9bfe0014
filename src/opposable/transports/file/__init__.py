"""A saved UI tree, as a read-only device."""
