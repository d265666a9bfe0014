"""Config, errors, and the records that every layer shares."""
