"""Chrome, Chromium or Edge, over the DevTools protocol."""
