"""The Overview leads with one accuracy, and no other figure contradicts it."""

from playwright.sync_api import expect

from tests.support.replay import Desk
from tests.test_changes import traffic
from tests.test_headline import correct_mistakes


def test_corrections_give_an_upper_bound_and_lead_to_spot_checks(tabs, web, blank):
    Desk(blank).teach(traffic(300))
    estimate = correct_mistakes(blank)
    page = tabs(web, f"{blank.name}/overview")
    headline = page.locator(".headline")
    expect(headline).to_contain_text(f"At most {estimate['accuracy']:.1%}An upper bound")
    expect(headline).to_contain_text("As of just now")
    expect(page.get_by_role("img", name="went from at most")).to_be_visible()
    page.check_access()
    page.get_by_role("link", name="Labels", exact=True).click()
    expect(page.get_by_text("not known while only mistakes get a label")).to_be_visible()

    blank.configure(target_precision=0.8)
    page.get_by_role("link", name="Overview").click()
    page.locator(".warnings").get_by_role("link", name="Do spot checks").click()
    expect(page.get_by_role("heading", name="Review")).to_be_visible()


def test_a_saved_threshold_changes_the_figures_at_once(tabs, web, blank):
    Desk(blank).teach(traffic(300))
    before = blank.status()["quality"]["estimate"]["accuracy"]
    page = tabs(web, f"{blank.name}/labels")
    page.get_by_role("slider").fill("90")
    page.button("Save the threshold").click()
    expect(page.get_by_text("The threshold is saved")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    quality = blank.status()["quality"]
    after = quality["estimate"]["accuracy"]
    assert after > before + 0.05
    expect(page.locator(".headline")).to_contain_text(f"Right when it answers{after:.1%}")
    expect(page.locator(".tile").first).to_contain_text(f"{quality['answered']:.0%}")
    expect(page.get_by_role("img", name="went from")).to_have_count(0)
