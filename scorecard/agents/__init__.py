"""The gate for coding agents: an MCP server, a skill, and their installation."""
