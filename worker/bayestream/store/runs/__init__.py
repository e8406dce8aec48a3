"""The counts as they are stored: runs of cells, a process's cache of them, and their merging."""
