//! Published npm MCP servers as components.
