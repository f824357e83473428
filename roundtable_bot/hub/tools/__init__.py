"""The MCP tools. Their names, parameters, replies and error codes are public."""
