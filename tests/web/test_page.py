"""Each view, in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.exports import export
from tests.support.servers import eventually
from tests.support.streams import xadd
from tests.web.common import TOKEN, labels_of


def test_the_overview_follows_the_model_and_resends_dead_letters(tab, tickets, redis):
    page = tab("overview")
    expect(page.get_by_text("Healthy")).to_be_visible()
    expect(page.get_by_text("36 examples · 3 labels")).to_be_visible()
    accuracy = tickets.status()["quality"]["estimate"]["accuracy"]
    expect(page.locator(".headline")).to_contain_text(f"{accuracy:.1%}")
    expect(page.get_by_role("img", name="Accuracy went from")).to_be_visible()
    expect(page.locator(".confusion").first).to_contain_text("taken for")

    xadd(redis.client, [{"id": "late", "text": "my voucher", "label": "billing."}], tickets.name)
    expect(page.locator(".letter")).to_contain_text("may or may not be")
    tickets.merge_labels(["billing."], into="billing")
    page.button("Resend").click()
    expect(page.get_by_text("No message was refused")).to_be_visible()
    eventually(lambda: labels_of(tickets).get("late") == "billing")


def test_a_burst_is_undone_from_its_warning(tab, tickets):
    tickets.learn_many(
        [(f"topic{n % 8} thing{n % 5}", f"label{n % 8}") for n in range(200)], ids=range(200)
    )
    before = labels_of(tickets)
    wrong = [(f"topic{n % 8} thing{n % 5}", f"label{(n + 3) % 8}") for n in range(100)]
    tickets.learn_many(wrong, ids=range(100), by="macro")
    page = tab("overview")
    page.button("Preview undo").click()
    expect(page.locator(".preview")).to_contain_text("would be undone")
    assert labels_of(tickets) != before
    page.button("Undo these labels").click()
    expect(page.get_by_text("Undid ")).to_be_visible()
    assert labels_of(tickets) == before
    expect(page.button("Preview undo")).to_have_count(0)


def test_signing_in_and_starting_a_worker(unserved, tabs):
    guarded, tickets = unserved
    sent = tickets.send("a refund please")
    page = tabs(guarded, f"{tickets.name}/overview")
    page.expected_statuses = [401]
    page.get_by_label("Token").fill("wrong")
    page.press("Enter")
    expect(page.get_by_text("not this server's token")).to_be_visible()
    page.check_access()
    page.get_by_label("Token").fill(TOKEN)
    page.press("Enter")
    page.button("Start a worker").click()
    assert tickets.wait(sent, 60).label == "billing"
    page.reload()
    expect(page.get_by_text("Healthy")).to_be_visible()
    assert not [url for url in [*page.urls, page.url] if TOKEN in url]


def test_trying_a_text_and_correcting_it(tab, tickets):
    page = tab("try")
    page.get_by_label("Message").fill(text := "The tracking number for my gift voucher")
    expect(page.locator(".verdict bdi")).to_have_text("shipping")
    expect(page.locator(".evidence .for").filter(has_text="tracking").first).to_be_visible()
    assert tickets.summary()["documents"] == 36
    for label in ("technical", "billing"):
        page.locator(".odds", has_text=label).get_by_role("button").click()
        expect(page.locator(".verdict bdi")).to_have_text(label)
    assert [(e["text"], e["label"]) for e in tickets.examples(by="ana")] == [(text, "billing")]
    page.reload()
    expect(page.get_by_label("Message")).to_have_value(text)


def test_examples_page_and_keep_their_place(tab):
    page = tab("examples")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(25)
    page.get_by_role("link", name="Older").click()
    expect(rows).to_have_count(11)
    page.go_back()
    expect(rows).to_have_count(25)
    eventually(lambda: page.evaluate("scrollY") > 0)
    page.get_by_label("Search the texts").fill("PARCEL")
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="Labels").click()
    page.get_by_label("Find a label").wait_for()
    page.go_back()
    page.reload()
    expect(rows).to_have_count(2)
    with page.expect_download() as started:
        page.button("CSV").click()
    assert len(started.value.path().read_text().splitlines()) == 3
    page.get_by_label("Label", exact=True).select_option("billing")
    expect(page.get_by_text("Nothing matches")).to_be_visible()


def test_a_rare_search_goes_on_past_a_short_page(tab, tickets):
    def shorten(route):  # As the library does after 20,000 examples.
        reply = route.fetch(
            url=re.sub(r"&?(containing|limit)=\w+", "", route.request.url) + "&limit=10"
        ).json()
        found = [each for each in reply["examples"] if "twice" in each["text"]]
        held.append(lambda: route.fulfill(json=reply | {"examples": found}))

    page, held = tab("examples"), []
    expect(page.locator("tbody tr")).to_have_count(25)
    page.route(re.compile("containing=twice"), shorten)
    page.get_by_label("Search the texts").fill("twice")
    for progress in ("Searching", "Searched 10 of 36", "Searched 20 of 36", "Searched 30 of 36"):
        eventually(lambda: page.wait_for_timeout(10) or held)
        expect(page.locator(".loading")).to_contain_text(progress)
        held.pop()()
    expect(page.locator("tbody tr")).to_contain_text(["charged twice"])


def test_relabel_undo_and_erase(tab, tickets):
    page = tab("examples?containing=twice")
    page.locator(".cover").click()
    expect(page.locator(".history li")).to_have_count(1)
    page.get_by_label("Give it another label").fill("ship")
    page.press("Enter", "Enter")
    expect(page.locator(".history li")).to_contain_text(["ana", "import"])
    assert labels_of(tickets, by="ana") == {"billing-0": "shipping"}
    page.reload()
    expect(page.locator(".history li")).to_have_count(2)
    page.check_access()
    page.press("Escape")

    page.button("Undo…").click()
    page.get_by_label("By", exact=True).fill("ana")
    expect(page.locator(".preview td")).to_contain_text(
        ["charged twice", "shipping → billing", "ana"]
    )
    page.check_access()
    page.button("Undo these labels").click()
    expect(page.locator("td.label")).to_have_text("billing")

    page.locator(".cover").click()
    page.button("Erase…").click()
    expect(page.locator(".modal")).to_contain_text("This removes 1 example")
    assert "billing-0" in labels_of(tickets)
    page.button("Erase").click()
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert "billing-0" not in labels_of(tickets)


def test_labels_are_renamed_merged_and_given_thresholds(tab, tickets):
    page = tab("labels")
    page.expected_statuses = [422]
    page.get_by_role("slider").fill("50")
    at = tickets.thresholds()["thresholds"][50]
    expect(page.locator(".threshold dd").first).to_have_text(f"{at['answered']:.1%}")
    page.button("Save the threshold").click()
    expect(page.get_by_text("The threshold is saved")).to_be_visible()
    assert tickets.configure().min_confidence == 0.5

    page.button("shipping").click()
    expect(page.locator(".telling")).to_contain_text("package")
    page.check_access()
    page.get_by_label("Its own threshold").fill("90")
    page.press("Enter")
    expect(page.locator("dialog")).to_have_count(0)
    page.button("shipping").click()
    page.get_by_label("Name").fill("billing")
    page.press("Enter")
    expect(page.locator("dialog")).to_contain_text("has a label 'billing' already")
    page.get_by_label("Name").fill("delivery")
    page.press("Enter")
    expect(page.button("delivery")).to_be_visible()
    assert tickets.configure().label_confidence == {"delivery": 0.9}

    tickets.configure(label_confidence={"billing": 0.8})
    for label in ("billing", "technical"):
        page.get_by_label(f"Select {label}").check()
    page.button("Merge 2…").click()
    page.get_by_label("Into").fill("office")
    page.press("Enter")
    expect(
        page.get_by_text(
            "gets the threshold that 'billing' had, because that was the strictest: 80%"
        )
    ).to_be_visible()
    expect(page.locator("td.name")).to_have_text(["office", "delivery"])
    assert [each["documents"] for each in tickets.labels()] == [12, 24]


def test_an_upload_says_how_a_subject_could_count(tabs, web, tickets, tmp_path):
    page = tabs(web, f"new?model={tickets.name}")
    page.get_by_label("File of examples").set_input_files(export(tmp_path / "export.csv"))
    page.locator("form button.primary").click()
    expect(page.locator(".warnings")).to_contain_text(f"-m {tickets.name} --field Summary”")


@pytest.mark.parametrize("source", ["file", "typed"])
def test_a_new_user_makes_a_model(tabs, web, redis, blank, source):
    redis.client.flushall()
    page = tabs(web)
    page.expected_statuses = [422]
    expect(page.get_by_role("heading", name="Make your first model")).to_be_visible()
    page.get_by_role("textbox", name="Name").fill(blank.name)
    if source == "file":
        rows = b"text,category,class\n" + b"win cash,spam,a\nlunch at the caf\xe9,ham,b\n" * 2
        page.get_by_label("File of examples").set_input_files(
            {"name": "mail.csv", "mimeType": "text/csv", "buffer": rows}
        )
        page.button("Make the model").click()
        page.get_by_role("button", name="Western European (Windows)").click()
        page.locator(".question button", has_text="category").click()
    else:
        page.get_by_label("Type examples").check()
        for name, value in {"Text 1": "win cash", "Label 1": "spam", "Text 3": "lunch"}.items():
            page.get_by_label(name).fill(value)
        page.button("Make the model").click()
        expect(page.get_by_text("Row 3 needs both")).to_be_visible()
        page.check_access()
        page.get_by_label("Label 3").fill("ham")
        page.press("Enter")
    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Message").fill("cash")
    expect(page.locator(".verdict bdi")).to_have_text("spam")
    assert blank.wait(blank.send("lunch"), 60).label == "ham"  # It was given a worker.
