"""What one request may hold. docs/web.md states these."""

MAX_BODY_BYTES = 8 * 2**20  # Room for a text at its limit with every character escaped.
MAX_FILE_BYTES = 256 * 2**20
MAX_LIST = 1000
MAX_REVIEW = 100
MAX_CHANGES_SHOWN = 100
