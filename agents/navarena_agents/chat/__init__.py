"""Language models as agents: behind a chat endpoint, or as the client of an MCP server."""
