"""A multi-label model, on the page and over HTTP."""

import pytest
from playwright.sync_api import expect

from tests.support.servers import eventually
from tests.support.tagged import BOTH, ROWS
from tests.support.tagged import tickets as made_up
from tests.web.common import MARKUP, labels_of
from tests.web.test_page_labelling import upload


@pytest.fixture
def tickets(blank):
    blank.create(multi_label=True)
    blank.learn_many(ROWS, ids=[f"e{n}" for n in range(len(ROWS))], by="import")
    return blank


def ticked(page):
    return page.locator('.choice[aria-checked="true"] bdi')


def test_number_keys_toggle_the_models_labels_and_enter_saves(tab, tickets):
    first, second, third, _ = tickets.predict(BOTH, id="m1").probabilities
    page = tab("review")
    expect(ticked(page)).to_have_text([first, second])
    page.check_access()
    page.press("1", "3", "4", "4", "/")
    page.keyboard.type(MARKUP)
    page.press("Enter", "Enter")
    expect(ticked(page)).to_have_text([second, third, MARKUP])
    assert not labels_of(tickets, by="ana")
    page.press("Enter")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert labels_of(tickets, by="ana") == {"m1": sorted([second, third, MARKUP])}
    expect(page.locator(".trail")).not_to_contain_text("now")

    page.get_by_role("button", name="Take back").click()
    expect(ticked(page)).to_have_count(3)
    for name in (second, third, MARKUP):
        page.get_by_role("checkbox", name=name).click()
    page.press("Enter")
    expect(page.locator(".trail")).to_contain_text("no labels")
    eventually(lambda: labels_of(tickets, by="ana") == {"m1": []})


def test_enter_saves_after_a_click_on_skip(tab, tickets):
    tickets.predict_many([{"id": "m1", "text": BOTH}, {"id": "m2", "text": "reset my password"}])
    page = tab("review")
    skipped = page.locator(".message .id").text_content()
    page.get_by_role("button", name="Skip").click()
    expect(page.locator(".message .id")).not_to_have_text(skipped)
    page.press("Enter")
    eventually(lambda: labels_of(tickets, by="ana").keys() == {"m1", "m2"} - {skipped})


def test_a_suspect_starts_from_its_own_set(tab, tickets):
    tickets.learn(id="few", text=BOTH, labels=["refund"])
    page = tab("suspects")
    expect(page.get_by_role("checkbox").first).to_contain_text("Add?delivery")
    expect(ticked(page)).to_have_text(["refund"])
    page.press("1", "Enter")
    eventually(lambda: labels_of(tickets, by="ana") == {"few": ["delivery", "refund"]})


def test_a_tried_text_and_an_example_are_given_other_sets(tab, tickets):
    page = tab("try")
    page.get_by_label("Message").fill(BOTH)
    page.button("Remove refund").click()
    page.locator(".odds", has_text="damage").get_by_role("button").click()
    page.get_by_label("Label to explain").select_option("refund")
    expect(page.locator("mark.for", has_text="refund")).to_be_visible()
    page.button("These labels are right").click()
    expect(page.locator(".learned")).to_have_text("Learned as deliverydamage.")
    page.check_access()

    page.visit(f"{tickets.name}/examples?by=ana")
    page.button(BOTH).click()
    page.button("Remove damage").click()
    page.keyboard.type("accou")
    page.press("Tab")
    page.button("Save these labels").click()
    expect(page.locator("dialog .problem")).to_contain_text("is not added yet")
    page.get_by_role("combobox", name="Add a label").fill("account")
    page.press("Enter")
    page.button("Save these labels").click()
    expect(page.locator("td.label .chip")).to_have_text(["account", "delivery"])
    page.check_access()


def test_a_topic_is_given_a_set(tab, tickets):
    asked = made_up(80, seed=1, tags=("voucher", "account"))
    tickets.predict_many({"id": f"m{n}", "text": text} for n, (text, _) in enumerate(asked))
    page = tab("topics")
    page.button("Read and label…").first.click()
    for name in ("x1", "x2"):
        page.get_by_role("combobox", name="Add a label").fill(name)
        page.press("Enter", "Enter", "Enter")
    page.locator("dialog .primary").click()
    expect(page.get_by_text("messages as")).to_be_visible()
    (given,) = {tuple(each) for each in labels_of(tickets, by="ana").values()}
    assert given[-2:] == ("x1", "x2")


def test_the_figures_and_the_threshold_are_of_sets(tab, tickets):
    page = tab("overview")
    expect(page.locator(".heading")).to_contain_text("300 examples · 4 labels")
    expect(page.locator(".tiles")).to_contain_text("Micro F1")
    page.get_by_role("link", name="Labels").click()
    page.get_by_role("slider").fill("80")
    page.button("Save the threshold").click()
    expect(page.button("Let the model choose")).to_be_visible()
    assert tickets.configure().min_confidence == 0.8
    page.button("Let the model choose").click()
    eventually(lambda: tickets.configure().min_confidence == 0)


def test_a_file_of_joined_labels_makes_a_model(tabs, web, blank):
    page = tabs(web, "new")
    page.expected_statuses = [422]
    upload(page, blank.name, "text,tags\n" + "".join(f"{t},{';'.join(s)}\n" for t, s in ROWS))
    expect(page.get_by_text("“A text can have several labels, or none” ticked")).to_be_visible()
    page.get_by_label("A text can have several labels").check()
    page.button("Make the model").click()
    page.button("several, with ; between them").click()
    expect(page.get_by_text("Learned 300 examples")).to_be_visible()
    assert sorted(blank.predict(BOTH).labels) == ["delivery", "refund"]


def test_sets_over_http(http, tickets):
    answer = http.post("predict", json={"id": "m1", "text": BOTH}).json()
    assert sorted(answer["labels"]) == ["delivery", "refund"]
    assert http.put("examples/m1/label", json={"labels": []}).is_success
    assert http.post("examples", json={"id": "m2", "text": "x", "labels": ["b", "a"]}).is_success
    assert [labels_of(tickets)[key] for key in ("m1", "m2")] == [[], ["a", "b"]]
    assert http.put("examples/m1/label", json={"label": "a", "labels": ["b"]}).status_code == 422
