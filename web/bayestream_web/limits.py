"""What one request may hold. docs/reference/http.md states these."""

MAX_BODY_BYTES = 8 * 2**20  # Room for a text at its limit with every character escaped.
MAX_FILE_BYTES = 256 * 2**20
MAX_LIST = 1000
MAX_GROUP = 20_000
MAX_REVIEW = 100
MAX_PASSED_OVER = 10_000  # ids to skip in a review, or to leave out of an undo or an erase
