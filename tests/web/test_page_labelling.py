"""From an unlabelled export to a model, on the page and over HTTP."""

from itertools import permutations

from playwright.sync_api import expect

from tests.support import labelling as person
from tests.support.servers import eventually
from tests.test_labelling import SUBJECTS, ask
from tests.test_labelling import tickets as made_up
from tests.web.common import labels_of

TABLE = {key: row for label in SUBJECTS for key, row in made_up(label, 40).items()}


def upload(page, name, content):
    page.get_by_role("textbox", name="Name").fill(name)
    file = {"name": "export.csv", "mimeType": "text/csv", "buffer": content.encode()}
    page.get_by_label("File of examples").set_input_files(file)
    page.button("Make the model").click()


def test_an_export_without_labels_is_kept_grouped_and_reviewed(tabs, web, blank):
    page = tabs(web, "new")
    page.expected_statuses = [422]
    upload(page, blank.name, "id,body\n" + "".join(f"{k},{t}\n" for k, (t, _) in TABLE.items()))
    page.button("No labels yet: keep the rows for review").click()
    expect(page.get_by_text("Kept 160 rows for review")).to_be_visible()

    page.get_by_role("link", name="See the topics").click()
    card = page.locator(".topic", has_text="invoice")
    card.get_by_role("button").click()
    page.get_by_role("combobox", name="Label").fill("billing")
    page.get_by_role("checkbox").first.uncheck()
    page.button("Label 39 messages").click()
    expect(page.get_by_text("Labelled 39 messages as")).to_be_visible()
    assert list(labels_of(blank, by="ana").values()) == ["billing"] * 39
    page.button("Undo").click()
    expect(card).to_contain_text("40 messages")
    assert (labels_of(blank), blank.status()["backlog"]) == ({}, 160)

    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator(".progress")).to_contain_text("160")
    expect(page.get_by_role("combobox", name="Search")).to_be_focused()
    page.keyboard.type("first")
    page.press("Enter", "Enter")
    eventually(lambda: list(labels_of(blank).values()) == ["first"])

    page.get_by_role("link", name="Overview").click()
    page.button("Forget…").click()
    page.button("Forget it").click()
    expect(page.get_by_text("Forgot 159 rows")).to_be_visible()


def test_rows_that_were_skipped_for_want_of_a_label_can_be_kept(tabs, web, blank):
    page = tabs(web, "new")
    upload(page, blank.name, "text,label\nwin cash,spam\nat noon,ham\nsee you,\n")
    page.button("Keep the 1 row without a label").click()
    expect(page.get_by_text("Kept 1 row for review")).to_be_visible()
    assert (blank.summary()["documents"], blank.status()["backlog"]) == (2, 1)


def test_suspects_are_a_queue_to_keep_change_or_choose(tabs, web, blank):
    pairs = permutations(["billing", "shipping", "technical"], 2)
    slips = {key: (text, b) for a, b in pairs for key, (text, _) in made_up(a, 1, b).items()}
    slips |= {
        f"again-{key}": (f"{text} please", "technical")
        for key, (text, _) in made_up("billing", 2, "z").items()
    }
    person.seed_rows(
        blank,
        {key: row for s in SUBJECTS for key, row in made_up(s, 100).items()} | slips,
        by="import",
    )
    found = blank.suspects()
    order = [each["id"] for each in found]
    assert set(order) == set(slips)
    page = tabs(web, f"{blank.name}/suspects")
    expect(page.locator(".totals")).to_contain_text("import")

    def press(key, *keys):
        expect(page.locator("[data-phase=showing] .message .id")).to_have_text(key)
        page.press(*keys)

    press(order[0], "1")
    press(order[1], "2")
    press(order[2], "/", *"vou", "Enter")
    press(order[3], "u")
    press(order[2], "s")
    blank.label(order[-1], found[-1]["suggested"], by="bo")
    for key in order[3:-1]:
        press(key, "1")
    page.button("Show 1 skipped message").click()
    press(order[2], "/", *"vou", "Enter")
    page.button("Look again").click()
    expect(page.get_by_text("No label looks wrong")).to_be_visible()
    assert [labels_of(blank, by="ana")[key] for key in order[:3]] == [
        found[0]["suggested"],
        found[1]["label"],
        "voucher",
    ]


def test_the_overview_leads_to_a_new_topic_and_to_the_suspects(tabs, web, blank):
    known = {key: row for label in list(SUBJECTS)[:3] for key, row in made_up(label, 250).items()}
    person.seed_rows(blank, person.flipped(known, 0.15, 0)[0], target_precision=0.97)
    ask(blank, made_up("billing", 150, "x") | made_up("voucher", 40, "y"))
    page = tabs(web, f"{blank.name}/overview")
    expect(page.locator(".warnings")).to_contain_text("A new topic: 40 recent messages")
    expect(page.locator(".warnings")).to_contain_text("The best that can be shown is")
    expect(page.locator(".warnings")).not_to_contain_text("bayestream")
    page.get_by_role("link", name="Check the suspects").click()
    expect(page.get_by_text("Change to")).to_be_visible()
    page.get_by_role("link", name="Topics").click()
    expect(page.locator(".topic").first).to_contain_text("New")


def test_a_rebuild_over_http_refuses_a_worse_model_unless_told(data, http, blank):
    person.seed_rows(blank, person.drawn("banking77", 0, 1000))
    refusal = http.post("/rebuild", params={"kind": "classic"})
    assert (refusal.status_code, blank.summary()["kind"]) == (422, "boosted")
    assert "clearly worse" in refusal.json()["question"]["text"]
    report = http.post("/rebuild", params={"kind": "classic", "yes": True}).json()
    assert report["back"] == f"bayestream rebuild -m {blank.name} --kind boosted --yes"
