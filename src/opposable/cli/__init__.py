"""The `opposable` command."""
