"""The manual's table of who may overrule whom, with no thought for storage."""

from collections import defaultdict, namedtuple
from itertools import chain

GUESS, REPORT, DECISION = range(3)
Said = namedtuple("Said", "rank label at by")  # A forget has no label.


class Table:
    def __init__(self):
        self.past, self.delivered = defaultdict(list), defaultdict(set)  # The last one stands.
        self.rows = defaultdict(lambda: defaultdict(list))  # by id and file: its labels so far
        self.undone, self.erased = set(), set()

    def labels(self):
        standing = {key: past[-1] for key, past in self.past.items() if past and past[-1].label}
        return {key: said[:2] for key, said in standing.items() if key not in self.erased}

    def tell(self, key, said):
        past = self.past[key]
        forgotten = max((e.at for e in past if not e.label and e.rank == DECISION), default=0)
        if said in self.delivered[key] or (forgotten and (said.at <= forgotten or not said.rank)):
            return
        place = len(past) if said.rank == DECISION else sum(e.rank == GUESS for e in past)
        while place and past[place - 1].rank == said.rank and past[place - 1].at > said.at:
            place -= 1
        if place == len(past) and not said.label:
            past[:], self.delivered[key] = [said], {said}
        elif place == len(past) or past[-1].label:
            past[place:place] = [said] if said.label else []
            self.delivered[key].add(said)

    def seed(self, file, key, label):
        rows, past, own = self.rows[key], self.past[key], self.rows[key][file]
        last = {f: given[-1] for f, given in rows.items() if given and (key, f) not in self.undone}
        is_undone, is_unheard = (key, file) in self.undone, label not in chain(*rows.values())
        is_changed = is_undone or (label != own[-1] if own else label not in last.values())
        before, report = own[-1] if own else None, Said(REPORT, label, 0, file)
        own += [label] if label != before or is_undone else []
        self.undone.discard((key, file))
        if is_changed and not (past and past[-1].rank == DECISION):
            past.append(report)
        elif is_changed and before and label == past[-1].label:
            past.insert(-1, report)
        elif before not in (None, label) and (is_unheard or before == past[-1].label):
            past.append(report)

    def undo(self, key, by):
        self.past[key] = past = [each for each in self.past[key] if each.by != by]
        for file, given in self.rows[key].items() if all(e.rank == GUESS for e in past) else ():
            if given and (key, file) not in self.undone:
                self.undone.add((key, file))
                given.pop()
