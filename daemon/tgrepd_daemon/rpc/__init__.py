"""JSON-RPC: connections, requests and replies."""
