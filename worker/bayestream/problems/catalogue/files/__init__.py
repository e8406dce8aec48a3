"""Reading users' files.

A key that ends in `question` is asked of the user in any front end, so it names no flag.
"""

from bayestream.problems.catalogue.files import columns, formats, labels, options, rows, times

PARTS = (columns, formats, labels, options, rows, times)
WORDINGS = {key: wording for part in PARTS for key, wording in part.WORDINGS.items()}
