"""Reaching Redis: URLs, the connection, and the embedded server."""
