"""Earlier storage formats in, today's out. Nothing else knows of them."""
