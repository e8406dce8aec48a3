"""Making a model, and adding to one, from the page. The tickets are made up."""

import gzip

import pytest
from playwright.sync_api import expect

from bayestream import open_model
from tests.reading import table
from tests.web.common import labels_of

PHONE, LAPTOP = {"width": 390, "height": 664}, {"width": 1366, "height": 657}
ROWS = [(f"ticket {n} is about {team}", team) for n in range(15) for team in ("billing", "post")]


@pytest.fixture
def new(tabs, web, blank):
    def open_form(viewport=PHONE):
        page = tabs(web, "new", viewport=viewport)
        page.expected_statuses = [422, 503]
        page.get_by_role("textbox", name="Name").fill(blank.name)
        return page

    return open_form


def send(page):
    page.locator("form .primary").click()


def upload(page, content):
    data = content.encode() if isinstance(content, str) else content
    file = {"name": "export.csv", "mimeType": "text/csv", "buffer": data}
    page.get_by_label("File of examples").set_input_files(file)
    send(page)


def type_examples(page):
    page.get_by_label("Type examples").check()
    for number, (text, label) in enumerate(ROWS[:2], 1):
        page.get_by_label(f"Text {number}").fill(text)
        page.get_by_label(f"Label {number}").fill(label)
    send(page)


def lose_a_reply(page, arrives=True):
    def lose(route):
        if arrives:
            route.fetch()
        route.fulfill(status=503, body="the proxy gave up")

    page.route("**/seed?*", lose, times=1)


def expect_a_lost_reply(page):
    expect(page.locator(".problem")).to_contain_text("does not answer")


def expect_a_question(page, text):
    expect(page.locator(".question")).to_contain_text(text)
    expect(page.locator(".question")).to_be_in_viewport(ratio=1)
    expect(page.locator(".problem")).to_be_hidden()


@pytest.mark.parametrize("viewport", [PHONE, LAPTOP])
def test_an_error_is_in_view_with_only_its_field(new, viewport):
    page = new(viewport)
    page.get_by_text("Columns and encoding").click()
    page.get_by_label("Id column").fill("number")
    upload(page, table([(n, *row) for n, row in enumerate(ROWS)], ("no", "text", "label")))
    expect(page.locator(".problem")).to_contain_text("no column 'number'")
    expect(page.locator(".options :is(input, select):visible")).to_have_count(1)
    for each in (page.locator(".problem"), page.get_by_label("Id column")):
        expect(each).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Id column")).to_be_focused()
    page.check_access()
    page.get_by_label("Id column").fill("no")
    page.press("Enter")
    expect(page.get_by_text("Learned 30 examples")).to_be_in_viewport()


def test_an_encoding_is_chosen_by_how_the_files_own_words_look(new, blank):
    page, text = new(), "it’s €5 à la carte"
    upload(page, table([*ROWS, (text, "billing")]).encode("cp1252"))
    western = page.get_by_role("button", name="Western European (Windows)")
    expect(western).to_contain_text("it’s €5 à")
    expect(page.get_by_role("button", name="Central European (Windows)")).to_contain_text("€5 ŕ")
    expect_a_question(page, "not saved as UTF-8")
    page.check_access()
    western.click()
    expect(page.get_by_text("Learned 31 examples")).to_be_visible()
    assert text in [each["text"] for each in blank.examples()]


@pytest.mark.parametrize(
    ("encoding", "name", "word"),
    [
        ("cp1250", "Central European (Windows)", "Łódź"),
        ("cp1251", "Cyrillic (Windows)", "возврат"),
        ("cp932", "Japanese (Shift-JIS)", "返金の表示"),
        ("cp850", "Western European (DOS)", "Größe"),
        ("mac-roman", "Western European (Mac)", "Réclamation"),
    ],
)
def test_previews_differ_even_if_only_the_last_row_tells(http, blank, encoding, name, word):
    common = "§" if encoding == "cp1250" else "x"
    rows = [
        *[(f"see {common} {n}", "post") for n in range(600)],
        (f"about {word} again", "billing"),
    ]
    content = gzip.compress(table(rows).encode(encoding))
    offered = http.post("seed", content=content).json()["problem"]["encodings"]
    previews = {each["name"]: " ".join(each["preview"]) for each in offered}
    assert len(set(previews.values())) == len(previews) > 1
    assert word in previews[name]
    chosen = next(each["encoding"] for each in offered if each["name"] == name)
    assert http.post("seed", content=content, params={"encoding": chosen}).is_success
    assert rows[-1][0] in [each["text"] for each in blank.examples(label="billing")]


def test_utf_16_without_a_mark_is_offered_and_a_damaged_one_is_not(http):
    problem = http.post("seed", content=table(ROWS).encode("utf-16-le")).json()["problem"]
    assert problem["encodings"][0]["preview"][0].startswith("text,label ticket 0")
    problem = http.post("seed", content=table(ROWS).encode("utf-16")[:-1]).json()["problem"]
    assert (problem["code"], problem["encodings"]) == ("wrong_encoding", [])


@pytest.mark.parametrize(
    ("column", "has_sets"), [("tags", True), ("label", False), ("", False)], ids=str
)
def test_a_file_without_labels_is_offered_the_backlog_and_no_error(new, blank, column, has_sets):
    page = new()
    page.get_by_label("A text can have several labels").set_checked(has_sets)
    upload(page, table([(text, "") for text, _ in ROWS], ("text", column)))
    expect_a_question(page, "No labels yet")
    assert not blank.exists()
    page.button("No labels yet: keep the rows for review").click()
    expect(page.get_by_text("Kept 30 rows for review")).to_be_visible()
    assert (blank.summary()["documents"], blank.status()["backlog"]) == (0, 30)


def test_a_declined_question_leads_to_its_field_and_no_error(new):
    page = new()
    page.get_by_text("Columns and encoding").click()
    page.get_by_label("Label column").fill("no")
    upload(page, table([(f"T{n}", *row) for n, row in enumerate(ROWS)], ("no", "text", "team")))
    expect_a_question(page, "do not look like labels")
    page.button("no").click()
    expect_a_question(page, "with another column")
    page.get_by_label("Label column").fill("team")
    send(page)
    expect(page.get_by_text("Learned 30 examples")).to_be_visible()


def test_several_labels_in_a_row_are_offered_a_model_of_sets(new, blank):
    page = new()
    upload(page, table([*ROWS, ("a late refund", '["billing", "post"]')]))
    expect_a_question(page, "several labels")
    page.button("Let a text have several labels").click()
    expect(page.get_by_text("Learned 31 examples")).to_be_visible()
    assert blank.configure().multi_label


def test_a_name_in_ordinary_words_makes_a_model(new, blank, redis):
    page, name = new(), f"Reclamations-clients-{blank.name}"
    page.get_by_role("textbox", name="Name").fill("Поддержка")
    upload(page, table(ROWS))
    expect(page.locator(".problem")).to_contain_text("the letters a to z")
    expect(page.locator(".problem")).to_be_in_viewport(ratio=1)
    page.get_by_role("textbox", name="Name").fill(f" Réclamations  clients - {blank.name}! ")
    expect(page.get_by_text(f"It will be called {name}")).to_be_visible()
    send(page)
    page.get_by_role("link", name="Try it").click()
    expect(page.get_by_label("Message")).to_be_visible()
    with open_model(name, url=redis.url) as model:
        assert model.summary()["documents"] == 30
        model.drop()


def test_a_file_whose_reply_was_lost_is_tried_again_with_its_answers(new, blank):
    page = new()
    upload(page, table([(*row, "a") for row in ROWS], ("text", "category", "class")))
    expect(page.button("category")).to_be_visible()
    lose_a_reply(page)
    page.button("category").click()
    expect_a_lost_reply(page)
    send(page)
    expect(page.get_by_text("Learned 30 examples")).to_be_visible()
    expect(page.locator(".chip")).to_have_text(["billing: 15", "post: 15"])
    assert blank.summary()["documents"] == 30


@pytest.mark.parametrize("is_same_file", [True, False])
def test_after_a_reload_only_the_same_file_goes_on(new, blank, is_same_file):
    page = new()
    lose_a_reply(page)
    upload(page, table(ROWS))
    expect_a_lost_reply(page)
    page.reload()
    page.get_by_role("textbox", name="Name").fill(blank.name)
    upload(page, table(ROWS if is_same_file else [("another desk's", "theirs")]))
    expect(page.get_by_text("Learned 30" if is_same_file else "another name")).to_be_visible()
    assert blank.summary()["documents"] == 30


def test_typed_examples_whose_reply_was_lost_are_tried_again(new, blank):
    page = new()
    lose_a_reply(page)
    type_examples(page)
    expect_a_lost_reply(page)
    page.get_by_label("Text 3").fill("one more")
    page.get_by_label("Label 3").fill("post")
    send(page)
    expect(page.get_by_text("Learned 3 examples")).to_be_visible()
    assert sorted(labels_of(blank).values()) == ["billing", "post", "post"]


@pytest.mark.parametrize("start", [type_examples, lambda page: upload(page, table(ROWS))])
def test_a_second_try_keeps_out_of_a_model_that_a_colleague_has_made(new, http, blank, start):
    page = new()
    lose_a_reply(page, arrives=False)
    start(page)
    expect_a_lost_reply(page)
    theirs = {"only_new": True, "retry_key": "theirs"}
    http.post(
        "seed", content=table([("a colleague's", "theirs")]), params=theirs
    ).raise_for_status()
    send(page)
    expect(page.locator(".problem")).to_contain_text("choose another name")
    expect(page.locator(".problem")).to_be_in_viewport(ratio=1)
    assert list(labels_of(blank).values()) == ["theirs"]
    page.get_by_role("link", name="Or add examples").click()
    expect(page.get_by_role("heading", name=f"Add examples to {blank.name}")).to_be_visible()


def test_added_rows_whose_reply_was_lost_are_not_reported_as_none(tabs, web, tickets):
    page = tabs(web, f"new?model={tickets.name}")
    page.expected_statuses = [503]
    lose_a_reply(page)
    upload(page, table(ROWS))
    expect_a_lost_reply(page)
    send(page)
    expect(page.get_by_text("The model has the 30 rows")).to_be_visible()
    assert tickets.summary()["documents"] == 36 + 30


def test_a_new_model_that_was_cut_short_is_finished_by_its_own_key_alone(http, blank, tmp_path):
    (path := tmp_path / "upload").write_text(table(ROWS * 200))
    with pytest.raises(ZeroDivisionError):
        blank.seed(path, only_new=True, retry_key="mine", progress=lambda *_: 1 / 0)
    for key, status in (("", 422), ("theirs", 422), ("mine", 200)):
        how = {"only_new": True, "retry_key": key}
        assert http.post("seed", content=path.read_bytes(), params=how).status_code == status
    assert (blank.summary()["documents"], blank.status()["unfinished"]["seeding"]) == (6000, [])


def test_an_upload_with_times_is_learned_oldest_first(new, blank):
    page = new()
    rows = [(*row, f"2024-03-{30 - n:02}") for n, row in enumerate(ROWS)]
    upload(page, table(rows, ("text", "label", "Created")))
    expect(page.get_by_text("oldest first, by “Created”")).to_be_visible()
    blank.configure(window=4)
    assert {each["text"] for each in blank.examples()} == {text for text, _ in ROWS[:4]}
