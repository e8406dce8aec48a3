"""Outside Review too, what the page shows or says is what the server does."""

import re

import pytest
from playwright.sync_api import expect

from tests import test_bursts
from tests.support.servers import eventually
from tests.support.streams import xadd
from tests.web.common import TOKEN, client_of, labels_of


def teach(page, label):
    page.locator(".trial:not(.outdated) .odds", has_text=label).get_by_role("button").click()
    return page.locator(".learned")


def test_try_it_says_when_it_is_outvoted_and_keeps_one_example(tab, tickets):
    text = "my gift voucher"
    tickets.rebuild(kind="classic")
    tickets.learn_many([(f"{text}!", "billing")] * 4)
    page = tab("try")
    page.get_by_label("Message").fill(text)
    expect(teach(page, "shipping")).to_contain_text("the answer is still billing")
    page.reload()
    page.get_by_label("Message").fill(text + " ")
    expect(teach(page, "technical")).to_contain_text("with this text as technical")
    assert list(labels_of(tickets, by="ana").values()) == ["technical"]
    page.get_by_role("link", name="relabel them").click()
    expect(page.locator("tbody tr")).to_have_count(4)


def test_try_it_takes_no_other_label_and_shows_no_old_answer(tab, tickets):
    page = tab("try")
    page.get_by_label("Message").fill("my refund")
    page.get_by_label("Another label is right").fill("ship")
    page.press("Enter")
    expect(page.locator(".picker [aria-selected=true]")).to_have_text("shipping")
    assert not labels_of(tickets, by="ana")

    page.route("**/explain", lambda route: route.fulfill(status=502, body="a proxy"), times=1)
    page.expected_statuses = [502]
    page.get_by_label("Message").fill("my parcel")
    expect(page.get_by_text("No answer for this text")).to_be_visible()
    expect(page.locator(".verdict bdi")).to_have_text("shipping")


@pytest.fixture
def flooded(blank):
    blank.learn_many(test_bursts.tickets(test_bursts.mixed(300), "good") + test_bursts.wrong(130))
    return blank


def test_a_burst_is_previewed_in_full_and_rows_are_left_out(tabs, web, flooded):
    page = tabs(web, f"{flooded.name}/overview")
    expect(page.locator(".warnings")).to_contain_text("A burst of 130 labels")
    page.button("Preview undo").click()
    expect(page.locator(".preview")).to_contain_text("130 labels would be undone")
    page.button("Show more (30 left)").click()
    expect(page.locator(".preview tbody tr", has_text="desk")).to_have_count(130)
    page.get_by_label("Include bad3", exact=True).uncheck()
    expect(page.locator(".preview")).to_contain_text("129 labels would be undone")
    page.check_access()
    page.button("Undo these labels").click()
    expect(page.get_by_text("Undid 129 labels")).to_be_visible()
    assert (flooded.summary()["documents"], [*labels_of(flooded, containing="bad")]) == (
        301,
        ["bad3"],
    )


def test_a_burst_is_narrowed_in_time_or_dismissed(tabs, web, flooded):
    page = tabs(web, f"{flooded.name}/overview", timezone_id="Asia/Kolkata")
    page.button("Preview undo").click()
    expect(page.locator(".preview")).to_contain_text("130 labels")
    page.get_by_label("From", exact=True).fill("2020-01-01T10:00")
    page.get_by_label("To", exact=True).fill("2020-01-02T10:00")
    expect(page.locator(".preview")).to_contain_text("No labels match")
    page.button("Cancel").click()
    page.button("They are right").click()
    eventually(lambda: not flooded.status()["bursts"])
    assert flooded.summary()["documents"] == 430


def test_undo_starts_from_the_search(tab, tickets):
    page = tab("examples?containing=parcel&by=IMPORT")
    expect(page.locator(".examples tbody tr")).to_have_count(2)
    page.button("Undo…").click()
    expect(page.locator(".preview")).to_contain_text("2 labels would be undone")


def test_a_stale_drawer_or_label_changes_nothing(tab, tickets):
    page = tab("examples?open=billing-0")
    page.expected_statuses = [409, 422]
    expect(page.locator(".history li")).to_have_count(1)
    tickets.label("billing-0", "technical", by="bo")
    page.get_by_label("Give it another label").fill("shipping")
    page.press("Enter")
    expect(page.locator("dialog")).to_contain_text("has changed since you opened it")
    assert not labels_of(tickets, by="ana")

    page.visit(f"{tickets.name}/labels")
    for label in ("billing", "technical"):
        page.get_by_label(f"Select {label}").check()
    page.button("Merge 2…").click()
    page.get_by_label("Into").fill("Shipping")
    page.press("Enter")
    expect(page.locator("dialog")).to_contain_text("is another label")
    page.button("Cancel").click()
    tickets.merge_labels(["billing"], into="shipping")
    page.button("billing").click()
    page.get_by_label("Name").fill("money")
    page.press("Enter")
    expect(page.locator("dialog")).to_contain_text("is now called 'shipping'")


def test_erase_by_whole_words_with_a_row_left_out(tab, tickets):
    texts = {"a": "I cannot pay", "b": "ask Ann", "c": "the Ann Arbor shop"}
    tickets.learn_many(texts.values(), ["billing"] * 3, ids=texts)
    page = tab("examples?containing=Ann")
    page.button("Erase all with this text…").click()
    expect(page.locator(".ticked")).to_contain_text("I cannot pay")
    page.get_by_label("Whole words only").check()
    expect(page.locator(".modal")).to_contain_text("This removes 2 examples")
    page.get_by_label("Include c", exact=True).uncheck()
    expect(page.locator(".modal")).to_contain_text("This removes 1 example")
    page.check_access()
    page.button("Erase").click()
    expect(page.locator("dialog")).to_contain_text("BGREWRITEAOF")
    assert labels_of(tickets).keys() & texts.keys() == {"a", "c"}


def test_dead_letters_are_paged_mended_and_discarded(tab, tickets, redis):
    page = tab("overview")
    page.expected_statuses = [422]
    letters = [{"op": "what", "n": n} for n in range(30)] + [
        {"text": "a " * 600, "Label": "billing"}
    ]
    xadd(redis.client, letters, tickets.name)
    page.get_by_role("link", name="See all 31").click()
    expect(page.locator(".letter")).to_have_count(25)
    page.check_access()
    page.button("Resend").first.click()
    expect(page.get_by_text("Not sent, as it would be refused again")).to_be_visible()
    page.button("Mend…").first.click()
    page.get_by_role("textbox", name="Label", exact=True).fill("")
    page.get_by_role("textbox", name="label", exact=True).fill("billing")
    page.locator("dialog").get_by_role("button", name="Resend").click()
    eventually(lambda: "a " * 600 in [each["text"] for each in tickets.examples()])
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".letter")).to_have_count(5)
    page.button("Discard all…").click()
    page.button("Discard").click()
    eventually(lambda: not list(tickets.dead_letters()))


def test_a_model_is_deleted(tab, tickets):
    page = tab("overview")
    page.button("Delete this model…").click()
    page.get_by_label("Type its name").fill("another")
    page.press("Enter")
    expect(page.locator(".problem")).to_contain_text(tickets.name)
    page.get_by_label("Type its name").fill(tickets.name)
    page.press("Enter")
    expect(page.get_by_text(f"Deleted {tickets.name}")).to_be_visible()
    assert not tickets.exists()


@pytest.fixture
def new(tabs, web, blank):
    page = tabs(web, "new")
    page.expected_statuses = [422]
    page.get_by_role("textbox", name="Name").fill(blank.name)
    return page


def upload(page, data, name="a.csv"):
    page.get_by_label("File of examples").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": data}
    )
    page.locator("form .primary").click()


def test_a_refused_example_or_a_taken_name_makes_or_changes_no_model(new, blank):
    new.get_by_label("Type examples").check()
    for name, value in {"Text 1": "a", "Label 1": "b", "Text 2": "c", "Label 2": "d" * 300}.items():
        new.get_by_label(name).fill(value)
    new.press("Enter")
    expect(new.locator(".problem")).to_contain_text("the limit is 256")
    assert not blank.exists()

    blank.learn(text="someone else's", label="theirs")
    new.get_by_label("From a file").check()
    upload(new, b"text,label\na,b\n")
    expect(new.locator(".problem")).to_contain_text("already")
    assert blank.summary()["documents"] == 1


def test_an_upload_that_stopped_is_not_healthy(tab, tickets, tmp_path):
    (path := tmp_path / "big.csv").write_text("text,label\n" + "a b,billing\nc d,shipping\n" * 3000)
    with pytest.raises(ZeroDivisionError):
        tickets.seed(path, progress=lambda *_: 1 / 0)
    page = tab("overview")
    expect(page.locator(".warnings")).to_contain_text("Only a part of big.csv")
    page.button("Keep as it is").click()
    expect(page.get_by_text("Only a part")).to_have_count(0)


def test_an_upload_asks_and_tells_in_the_pages_words(new, blank, tmp_path):
    upload(new, b"text,created\n" + b"my order,2026-01-02\nmy card,2026-01-03\n" * 5)
    expect(new.locator(".question")).to_contain_text("No column looks like the label")
    upload(new, b"text,label\ncaf\xe9,a\n", "b.csv")
    expect(new.locator(".question")).to_contain_text("not saved as UTF-8")

    (path := tmp_path / "c.csv").write_text("text\nmy order\nmy card\n")
    new.get_by_label("File of examples").set_input_files(path)
    expect(new.locator(".question")).to_have_count(0)
    new.button("Make the model").click()
    expect(new.locator(".question")).to_contain_text("“One label for all rows”")
    path.write_text("id,text,label\n1,my order,a\n2,my card,b\n")
    new.button("Make the model").click()
    expect(new.locator(".problem")).to_contain_text("has changed since you chose it")
    new.get_by_label("File of examples").set_input_files(path)
    new.get_by_text("Columns and encoding").click()
    new.get_by_label("Id column").fill("id")
    new.button("Make the model").click()
    expect(new.get_by_text("Learned 2 examples")).to_be_visible()
    new.check_access()

    new.visit(f"new?model={blank.name}").get_by_text("Columns and encoding").click()
    new.get_by_label("Id column").fill("id")
    upload(new, b"id,text,label\n1,my order,b\n2,my card,b\n3,more,a\n")
    expect(new.locator(".empty")).to_contain_text("Learned 1 new example1 row replaced an example")


def test_the_overview_counts_recent_answers_and_names_precision(tab, tickets, web):
    tickets.configure(min_confidence=0.01)
    with client_of(web) as http:
        texts = ["my refund", "my parcel", "a crash", "zzqx"] * 5
        texts = [{"id": f"t{n}", "text": text} for n, text in enumerate(texts)]
        http.post(f"/v1/models/{tickets.name}/predict", json=texts)
    page = tab("overview")
    expect(page.locator(".headline")).to_contain_text("Right when it answers")
    expect(page.locator(".tile").first).to_contain_text("75%of recent messages")


def test_search_has_a_total_and_back_closes_an_example(tab):
    page = tab("overview")
    page.get_by_role("link", name="Examples").click()
    page.get_by_label("Labelled by").fill("IMPORT")
    expect(page.locator(".pager")).to_contain_text("25 of 36 examples")
    page.get_by_label("Search the texts").fill("Billing-3")
    expect(page.locator("tbody tr")).to_have_count(1)
    for close in (page.go_back, lambda: page.press("Escape")):
        page.locator(".cover").click()
        expect(page.locator(".history li")).to_have_count(1)
        close()
        expect(page.locator("dialog")).to_have_count(0)
        expect(page.page).not_to_have_url(re.compile("open="))
        expect(page.get_by_label("Search the texts")).to_have_value("Billing-3")
    page.go_back()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()


def test_signing_out(tabs, guarded, tickets):
    page = tabs(guarded, f"{tickets.name}/try")
    page.get_by_label("Token").fill(TOKEN)
    page.press("Enter")
    page.get_by_label("Message").fill("a private text")
    expect(page.locator(".verdict")).to_be_visible()  # Or it may be asked for without the token.
    page.button("Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    stored = page.evaluate("JSON.stringify(sessionStorage)")
    assert TOKEN not in stored
    assert "private" not in stored


def test_the_senders_words_come_first_and_each_word_shows_its_part(tab, tickets):
    tickets.predict(
        text := "<p>Hi,</p><p>I want a refund</p>Jo wrote:<blockquote>my parcel</blockquote>",
        id="a",
    )
    page = tab("review")
    expect(page.locator(".content > p")).to_have_text("I want a refund")
    expect(page.get_by_text("my parcel").first).to_be_hidden()
    page.get_by_text("With the greeting and quoted history").click()
    expect(page.get_by_text("my parcel").first).to_be_visible()
    page.get_by_text("As it came").click()
    expect(page.get_by_text(text)).to_be_visible()
    page.get_by_role("link", name="Try it").click()
    page.get_by_role("textbox", name="Message").fill(text.replace("I want a ", ""))
    expect(page.locator(".evidence")).to_contain_text("parcel in the quoted history")
    tickets.label("a", "billing")
    page.get_by_role("link", name="Examples").click()
    expect(page.locator("td.text").first).to_have_text("I want a refund")
