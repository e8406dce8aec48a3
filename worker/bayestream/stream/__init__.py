"""Messages, the worker that consumes them and the client that sends them."""
