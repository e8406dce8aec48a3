"""The built-in English stop words: articles, pronouns, auxiliaries, prepositions, conjunctions.

Negations are left out because they often decide a label. A model stores its own copy of the list.
"""

_BY_PART_OF_SPEECH = """
    a an the this that these those each every some any all both either such other same own
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what when where why how
    am is are was were be been being have has had having do does did doing
    will would shall should can could may might must
    i'm i've i'll i'd we're we've we'll you're you've you'll he's she's it's they're that's
    of in on at by for with about against between into through during before after
    above below to from up down out off over under upon
    and but or if because as until while so than then
    here there again once too very just also only more most
"""
ENGLISH = tuple(sorted(_BY_PART_OF_SPEECH.split()))
