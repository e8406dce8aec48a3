"""A model in Redis. No other part of the store sends a command."""
