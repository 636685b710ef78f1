"""The HTTP server, its client and the browser panel."""
