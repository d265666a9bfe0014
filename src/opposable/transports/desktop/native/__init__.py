"""Windows and macOS: UI Automation and AX, both through xa11y."""
