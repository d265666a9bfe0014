"""Registering with MCP clients, and finding out what is wrong with an installation."""
