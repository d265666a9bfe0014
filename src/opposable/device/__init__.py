"""One step on one device: resolve, guard, act, settle, compare, record."""
