"""The `bayestream` command. Internal: its flags and output are the interface."""
