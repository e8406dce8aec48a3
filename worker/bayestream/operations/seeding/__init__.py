"""Learning from files. Only what is new or changed in them takes effect."""
