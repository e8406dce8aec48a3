"""Two people work Review at random, through faults. The server must hold just what they meant."""

import random
from collections import Counter
from itertools import count

import pytest
from playwright.sync_api import expect

from bayestream import Tokens
from tests.support.streams import key
from tests.web.common import EXAMPLES, await_review, paused
from tests.web.reviewing import MINUTE, held, lose_reply, phase, search, wait

NAMES = ("billing", "shipping", "technical")
STEPS = {"label": 12, "search": 6, "skip": 5, "take_back": 6, "wait": 3, "reload": 2}
STEPS |= {"pause": 4, "type_meanwhile": 5, "lose_reply": 3, "lose_take_back": 1, "hand_over": 2}
STEPS |= {"lapse": 2, "relabel": 4, "new_text": 2, "erase": 2}
LOOK = """() => {
    if (document.querySelector(".desk").dataset.phase !== "showing") return null;
    const all = (part) => [...document.querySelectorAll(part)].map((each) => each.textContent);
    return {
        id: all(".message .id")[0],
        text: all(".message .content")[0],
        choices: all(".choice bdi"),
        ticked: all(".choice[aria-checked=true] bdi"),
    };
}"""


class Walker:
    """A person at a tab, who knows what they meant, and believes the screen on what was saved."""

    def __init__(self, page, name, has_sets):
        self.page, self.name, self.has_sets = page, name, has_sets
        self.saved = []  # sender, id, text and label
        self.refused = 0

    def count(self):
        phase(self.page)
        return int(self.page.locator(".heading .badge").inner_text().split()[0])

    def work(self, act):
        """`act` is given what is on screen, and returns the label that it meant."""
        before = self.count()
        if not (seen := self.page.evaluate(LOOK)):
            return self.page.press("s")
        label = act(seen)
        if self.count() > before:
            self.saved.append((self.name, seen["id"], seen["text"], label))
        self.refused += phase(self.page) == "notice"
        self.page.press("Escape")
        return None

    def press(self, seen, number):
        """In a set, the key ticks or unticks its label, and Enter saves."""
        name = seen["choices"][number - 1]
        self.page.press(str(number))
        if not self.has_sets:
            return name
        seen["ticked"] = tuple(sorted({*seen["ticked"]} ^ {name}))
        self.page.press("Enter")
        return seen["ticked"]

    def finish_typing(self, seen, name):
        if not self.has_sets:
            self.page.press("Enter")
            return name
        self.page.get_by_role("button", name="Save").click()
        return tuple(sorted({*seen["ticked"], name}))

    def take_back(self):
        before = self.count()
        self.page.press("u")
        if self.count() < before:
            self.saved.pop()


class Walk:
    """Each step is a method, which takes the walker."""

    def __init__(self, seed, model, server, redis, tokens):
        self.chance, self.model, self.server = random.Random(seed), model, server
        self.redis, self.tokens = redis, tokens
        self.erased, self.numbers = set(), count()

    def new_person(self):
        name = f"person{next(self.numbers)}"
        return name, self.tokens.create(name, "label", self.model.name)

    def label(self, walker):
        walker.work(lambda seen: walker.press(seen, self.chance.randint(1, 3)))

    def search(self, walker):
        def act(seen):
            search(walker.page, name := self.chance.choice(NAMES))
            return walker.finish_typing(seen, name)

        walker.work(act)

    def skip(self, walker):
        walker.page.press("s")

    def take_back(self, walker):
        walker.take_back()

    def wait(self, walker):
        wait(walker.page, self.chance.randint(1, 7) * MINUTE)

    def reload(self, walker):
        walker.page.reload()

    def pause(self, walker):
        def act(seen):
            with paused(self.server):
                label = walker.press(seen, 1)
                if walker.page.locator("[data-phase=saving]").count():
                    walker.page.press(*self.chance.choice([(), ("s",), ("u",)]))
                    label = walker.press(seen, 2)
            return label

        walker.work(act)

    def type_meanwhile(self, walker):
        def act(seen):
            name = self.chance.choice(NAMES)
            with held(walker.page):
                walker.press(seen, 1)
                search(walker.page, name[:3])
            expect(walker.page.locator("[data-phase=saving]")).to_have_count(0)
            walker.page.keyboard.type(name[3:])
            return walker.finish_typing(seen, name)

        walker.work(act)

    def lose_reply(self, walker):
        lose_reply(walker.page, "**/examples")
        self.label(walker)
        walker.page.unroute("**/examples")

    def lose_take_back(self, walker):
        lose_reply(walker.page, "**/take-back")
        walker.take_back()
        walker.page.unroute("**/take-back")

    def hand_over(self, walker):
        """One person's token ends as they give a label, and another signs in on that tab."""
        page, seen = walker.page, walker.page.evaluate(LOOK)
        self.tokens.revoke(walker.name)
        if seen:
            walker.press(seen, 1)
        walker.name, token = self.new_person()
        page.get_by_label("Token").fill(token)
        page.press("Enter")
        expect(page.locator(".person")).to_have_text(walker.name)
        assert walker.count() == 0

    def lapse(self, _):
        self.redis.client.delete(key("reviewers", self.model.name))

    def interfere(self, walker, change):
        target = [*walker.page.locator(".message .id").all_inner_texts(), "t0"][0]
        if walker.saved and self.chance.random() < 0.3:
            target = walker.saved[-1][1]
        if target not in self.erased:
            change(target)
            self.label(walker)

    def relabel(self, walker):
        name = self.chance.choice(NAMES)
        self.interfere(walker, lambda id: self.model.label(id, name, by="outside"))

    def new_text(self, walker):
        text = f"my new order {next(self.numbers)}"
        self.interfere(walker, lambda id: self.model.predict(text, id=id))

    def erase(self, walker):
        self.interfere(walker, lambda id: self.erased.update(self.model.erase([id])["ids"]))

    def stored(self):
        return Counter(
            (entry["by"], example["id"], entry["text"] or example["text"], as_key(entry["label"]))
            for example in self.model.examples()
            for entry in self.model.history(example["id"])
            if entry["by"].startswith("person") and entry["state"] in ("current", "replaced")
        )


def as_key(label):
    return tuple(label) if isinstance(label, list) else label


def plant(page, file, right, wrong):
    def serve_it_broken(route):
        source = route.fetch().text()
        assert right in source
        route.fulfill(body=source.replace(right, wrong), content_type="text/javascript")

    page.route(f"**/{file}", serve_it_broken)
    page.reload()


@pytest.fixture
def walk(tabs, guarded, redis, blank):
    """Returns what the server holds, and what the people meant and were told was saved."""

    def run(seed, has_sets, fault=None):
        blank.create(multi_label=has_sets)
        blank.learn_many(EXAMPLES, by="import")
        await_review(blank, [f"my order number {number}" for number in range(80)])
        steps, walkers = Walk(seed, blank, guarded, redis, tokens), []
        for name, token in (steps.new_person(), steps.new_person()):
            page = tabs(guarded, f"{blank.name}/review?token={token}", has_fake_clock=True)
            page.expected_statuses = [401, 404, 409]
            walkers.append(Walker(page, name, has_sets))
            if fault:
                plant(page, *fault)
        for step in steps.chance.sample([*STEPS], sum(STEPS.values()), counts=STEPS.values()):
            walker = steps.chance.choice(walkers)
            phase(walker.page)
            getattr(steps, step)(walker)
        meant = [saved for each in walkers for saved in each.saved]
        assert len(meant) > 10
        assert any(each.refused for each in walkers)
        return steps.stored(), Counter(each for each in meant if each[1] not in steps.erased)

    with Tokens(redis.url) as tokens:
        yield run
    redis.client.delete("bayestream:tokens")


@pytest.mark.parametrize(("seed", "has_sets"), [(0, False), (2, True)])
def test_a_random_walk_leaves_exactly_the_labels_that_were_meant(walk, seed, has_sets):
    stored, meant = walk(seed, has_sets)
    assert stored == meant


def test_the_walk_finds_a_desk_that_moves_on_under_the_typing(walk):
    stored, meant = walk(0, False, ("desk.js", "isInUse: () => isInUse", "isInUse: () => false"))
    assert stored - meant
