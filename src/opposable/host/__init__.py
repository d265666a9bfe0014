"""The background process that owns the devices, and its client."""
