"""Other MCP servers, and their tools as ours."""
