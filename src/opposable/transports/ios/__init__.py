"""Simulators through simctl, and any iPhone through WebDriverAgent."""
