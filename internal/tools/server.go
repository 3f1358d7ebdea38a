// Package tools is the MCP server.
package tools

// Server holds the tools.
type Server struct{}
