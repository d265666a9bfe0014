"""The deny list and the emergency stop."""
