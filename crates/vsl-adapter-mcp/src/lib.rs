//! An MCP proxy that has each tool call decided before its server sees it.
