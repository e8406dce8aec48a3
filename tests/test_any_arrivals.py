"""Whatever arrives, in whatever order, the labels are those that the plain table gives."""

import copy
import random
import shutil
from collections import Counter
from itertools import takewhile

import pytest

from bayestream.engine.standing import Judge
from tests.support.models import SteppedWorker, expected_words
from tests.support.streams import word_counts, xadd
from tests.support.table import DECISION, GUESS, Said, Table
from tests.test_seeding_again import write

LABELS, RANKS = "abcd", {"machine": 0, "file": 1, "person": 2}
MACHINES = [f"llm{n}" for n in range(80)]
STEPS, DEEPEST = 80, 7  # so that an id's history stays within the stated depth
LONG_AGO = 1_700_000_000_000


class Desk:
    """A helpdesk with weekly exports, agents and machines, beside the table."""

    def __init__(self, model, server, folder, seed):
        self.model, self.server, self.folder = model, server, folder
        self.chance, self.table, self.done = random.Random(seed), Table(), Counter()
        self.worker = SteppedWorker(server.url)
        self.times = self.chance.sample(range(1, 10_000), STEPS)
        self.texts = {f"t{n}": f"ticket t{n}x begins" for n in range(8)}
        self.export, self.fixes, self.versions, self.sent = {}, {}, [], []
        self.backup = None

    def pick(self):
        shallow = [key for key in list(self.texts)[:8] if self.depth(key) < DEEPEST]
        return self.chance.choice(shallow or list(self.texts)[-1:])

    def depth(self, key):
        return len(self.table.past[key]) + len(self.table.delivered[key]) // 2

    def deliver(self, key, said, text):
        event = {"id": key, "by": said.by, "at": LONG_AGO + said.at}
        event |= {"text": text, "label": said.label} if said.label else {"op": "forget"}
        xadd(self.server.client, [event])
        self.worker.read()
        self.worker.commit()
        self.table.tell(key, said)

    def tell(self, rank, label):
        by = f"{'llm' if rank == GUESS else 'agent'}{len(self.sent)}"
        key, said = self.pick(), Said(rank, label, self.times.pop(), by)
        self.sent.append((key, said, f"ticket {key}x begins"))
        self.deliver(*self.sent[-1])

    def decide(self):
        self.tell(DECISION, self.chance.choice(LABELS))

    def guess(self):
        self.tell(GUESS, self.chance.choice(LABELS))

    def forget(self):
        self.tell(self.chance.choice([GUESS, DECISION]), None)

    def redeliver(self):
        if self.sent:
            self.deliver(*self.chance.choice(self.sent))

    def seed(self, file, name, labels):
        rows = [(key, self.texts[key], label) for key, label in labels.items()]
        path = write(self.folder / name, self.chance.sample(rows, len(rows)))
        report = self.model.seed(path, id_column="ticket")
        self.done.update(report["passed_over"])
        for key, label in labels.items():
            self.table.seed(file, key, label)
        return path

    def seed_export(self):
        # Tickets that nobody touches keep the export larger than the file of corrections.
        for _ in range(1 if self.export else 24):
            key = f"u{len(self.texts)}"
            self.texts[key], self.export[key] = f"ticket {key}x begins", "a"
        for _ in range(3):
            self.export[self.pick()] = self.chance.choice(LABELS)
        self.texts[self.pick()] += " and grows"
        name = self.chance.choice(["export.csv", f"week {len(self.versions)}.csv"])
        self.versions.append(self.seed("export", name, self.export).read_bytes())

    def seed_fixes(self):
        self.fixes[self.pick()] = self.chance.choice(LABELS)
        self.seed("fixes", "fixes.csv", self.fixes)

    def move_and_seed_again(self):
        if any(file == "export" for _, file in self.table.undone) or not self.versions:
            return
        (moved := self.folder / f"moved {self.done.total()}").mkdir()
        for number, version in enumerate(self.versions):
            header, *rows = version.splitlines(keepends=True)
            self.chance.shuffle(rows)
            (moved / f"{number:02}.csv").write_bytes(b"".join([header, *rows]))
        self.model.seed(sorted(moved.iterdir()), id_column="ticket")
        shutil.rmtree(moved)

    def erase(self):
        if (key := self.pick()) in self.table.labels() and len(self.table.erased) < 2:
            self.done["erased example"] += self.model.erase([key])["examples"]
            self.table.erased.add(key)

    def undo(self):
        told = [
            (key, each)
            for key in self.table.labels()
            for each in takewhile(lambda each: each.label, reversed(self.table.past[key]))
            if each.at
        ]
        if told:
            key, said = self.chance.choice(told)
            self.done["undone label"] += self.model.undo(by=said.by)["labels"]
            self.table.undo(key, said.by)

    def back_up(self):
        self.seed_export()  # So the backup's last label is one that the live model still shows.
        self.model.export_to(self.folder / "backup")
        self.backup = copy.deepcopy((self.table, self.export, self.fixes, self.versions))

    def restore_and_keep_later(self):
        if self.backup:
            report = self.model.import_from(self.folder / "backup", replace=True, keep_later=True)
            self.done["played label"] += report["later_labels"]
            assert not report["losses"]

    def restore(self):
        if self.backup:
            before, erased = self.table.labels(), self.table.erased
            report = self.model.import_from(self.folder / "backup", replace=True)
            self.table, self.export, self.fixes, self.versions = copy.deepcopy(self.backup)
            self.table.erased = erased
            after = self.table.labels()
            is_changed = {k: v[1] for k, v in before.items()} != {k: v[1] for k, v in after.items()}
            assert report["losses"] or not is_changed
            self.done["left out"] += report["erased"]

    def run(self):
        often = [self.decide, self.decide, self.guess, self.redeliver, self.seed_export, self.undo]
        seldom = [self.forget, self.forget, self.seed_fixes, self.move_and_seed_again, self.erase]
        seldom += [self.back_up, self.restore_and_keep_later, self.restore]
        self.seed_export()
        for step in self.chance.choices(often * 2 + seldom, k=STEPS):
            step()
            self.done[step.__name__] += 1
            examples = list(self.model.examples())
            held = {each["id"]: (RANKS[each["source"]], each["label"]) for each in examples}
            assert held == self.table.labels(), step.__name__
        rows = [(each["text"], each["label"]) for each in examples]
        assert word_counts(self.server.client) == expected_words(rows, "classic")
        assert not self.model.check()
        return self.done


@pytest.fixture
def run(models, server, tmp_path):
    def run_desk(seed):
        server.client.flushall()
        (folder := tmp_path / str(seed)).mkdir()
        return Desk(models(kind="classic", machines=MACHINES), server, folder, seed).run()

    return run_desk


def test_any_arrivals_agree_with_the_table(run):
    done = sum(map(run, range(12)), Counter())
    assert done.keys() >= {"decided", "erased", "erased example", "undone label"}
    assert done.keys() >= {"played label", "left out", "move_and_seed_again"}


@pytest.mark.parametrize(("rule", "always"), [("_is_news", True), ("_is_redelivery", False)])
def test_a_planted_fault_is_found(run, monkeypatch, rule, always):
    monkeypatch.setattr(Judge, rule, lambda *_: always)
    with pytest.raises(AssertionError):
        list(map(run, range(12)))
