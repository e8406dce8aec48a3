"""The one reader of users' files. docs/files.md says what it accepts."""
