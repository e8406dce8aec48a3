"""Which messages are alike: what to label next, and how to group them. Nothing here does I/O."""
