"""The person's own desktop: Linux, Windows and macOS."""
