"""The embedded practice phone, driven by the Android transport."""
