"""Requests that apps and proxies report: the endpoint, its format, and whose they are."""
