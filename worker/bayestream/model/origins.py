"""Where a lesson comes from, and what it may therefore do. Every lesson is counted."""

import msgspec


class Origin(msgspec.Struct, frozen=True, gc=False, eq=False):
    adds_misses: bool  # corrects the model where that was wrong about it
    calibrates: bool  # moves the weights, which decide how sure the model is
    is_news: bool  # may be marked as the latest correction of its text, and ages earlier ones
    is_truth: bool  # counts in the live accuracy, if there is an answer to hold it against
    sets_threshold: bool  # shows how often the model is right at each confidence
    is_in_order: bool  # comes when its message did, and so shows which labels are recent


# fmt: off
#                            misses calibrates news  truth  threshold order
FIRST_LABEL =         Origin(True,  True,      True,  True,  True,     True)
# A relabel says that someone was wrong, which is no guide to how sure the model may be.
CORRECTION =          Origin(True,  False,     True,  True,  True,     False)
# Correcting the model on a burst would teach it that everything has that label.
BURST =               Origin(False, False,     True,  True,  False,    False)
# A person has called such a burst right. A flood of one label is still no guide to the weights.
TRUSTED =             Origin(True,  False,     True,  True,  False,    False)
# The model gets nearly all such labels wrong, so they are given for that. No answer was kept.
HIDDEN_CORRECTION =   Origin(True,  False,     True,  True,  False,    False)
# A person who labels a whole topic has not read each message, and all of them have one label.
GROUPED =             Origin(False, False,     True,  False, False,    False)
# A machine's label is only held against the model's answer as agreement.
MACHINE =             Origin(True,  True,      False, False, False,    False)
# A person who was shown a machine's label because it was in doubt. The model is often right there,
# however unsure, which says nothing of other messages.
CHECK =               Origin(True,  False,     True,  True,  False,    False)
# The rest are replays: an example that the model has had before keeps the mark that it had.
REHEARSED =           Origin(True,  True,      False, False, False,    False)
REBUILT =             Origin(True,  True,      False, False, True,     True)
# A label that an undo brings back, or a correction that is learned again.
RESTORED =            Origin(True,  False,     False, False, False,    False)
# fmt: on
