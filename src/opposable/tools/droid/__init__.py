"""The `droid` tool: hands a coding task to Factory's Droid CLI."""
