"""The page in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from permlearn import summarize
from permlearn._cli import main
from permlearn.rankings import from_comparisons

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x.png>',
    "</text></svg></style>",
    "{{ 7 * 7 }} &amp; $x$",
    "שלום 東京 🙂",
]
PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def browser():
    programs = ("chromium", "chromium-browser", "google-chrome")
    path = os.environ.get("PERMLEARN_BROWSER") or next(
        filter(None, map(shutil.which, programs)), None
    )
    if path is None:
        pytest.skip("needs Chromium or Chrome, on the PATH or named by PERMLEARN_BROWSER")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens some HTML, and afterwards checks that it asked for nothing and ran nothing."""
    events = []
    path = tmp_path / "visited.html"

    def open_page(html, **settings):
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **settings)
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        assert page.locator("script, img, link, iframe, a").count() == 0
        return page

    yield open_page
    assert set(events) == {path.as_uri()}


def page_of(tmp_path, table, command, *flags):
    table.to_csv(tmp_path / "in.csv", index=False)
    files = str(tmp_path / "in.csv"), "--html", str(tmp_path / "out.html")
    assert main([command, *files, "--title", HOSTILE[0], *flags]) == 0
    return (tmp_path / "out.html").read_text(encoding="utf-8")


def texts(page, selector):
    return set(page.locator(selector).all_text_contents())


def test_hostile_names_in_a_leaderboard_show_as_typed(visit, tmp_path, rng):
    table = pd.DataFrame(rng.random((5, 12))).add_prefix("task ")
    table.insert(0, "model", HOSTILE)
    page = visit(page_of(tmp_path, table, "consensus", "--layout", "items", "--higher-is-better"))
    assert texts(page, ".standings td.name") == texts(page, ".pairs td.name") == set(HOSTILE)
    assert texts(page, "svg .label") >= set(HOSTILE[1:])
    assert page.title() == HOSTILE[0]


def test_hostile_names_in_ratings_show_as_typed(visit, tmp_path, rng):
    table = pd.DataFrame(
        [rng.permutation(HOSTILE)[:3] for _ in range(200)], columns=["winner", "loser", "g"]
    )
    table["year"] = np.arange(200) // 20
    page = visit(page_of(tmp_path, table, "rate", "--time", "year", "--by", "g"))
    assert texts(page, ".legend li") == texts(page, "summary b") == set(HOSTILE)


def test_the_notebook_s_form_leaves_the_rest_of_the_page_alone(visit):
    report = summarize(pd.DataFrame([range(5)] * 9, columns=HOSTILE))
    outside = "<h1 id=own>a</h1>"
    style = "JSON.stringify(getComputedStyle(own))"
    before = visit(f"<!DOCTYPE html>{outside}").evaluate(style)
    page = visit(f"<!DOCTYPE html><meta charset=utf-8>{outside}{report._repr_html_()}")
    assert page.evaluate(style) == before
    assert page.locator(".permlearn-report h1").inner_text() == report.headline


@pytest.mark.parametrize("n_items", [3, 59, 3000])
def test_it_fits_a_phone_and_follows_its_colours(visit, rng, n_items):
    names = np.array([f"{'long' * 20 * (n == 1)}item {n}" for n in range(n_items)])
    first = np.arange(10 * n_items) % n_items
    sides = np.sort([first, (first + rng.integers(1, n_items, len(first))) % n_items], axis=0)
    html = summarize(from_comparisons(*names[sides])).to_html()
    for scheme, paper in [("light", "rgb(255, 255, 255)"), ("dark", "rgb(21, 24, 29)")]:
        page = visit(html, viewport=PHONE, color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
        assert page.locator(".standings").bounding_box()["width"] < PHONE["width"]
        assert page.locator(".standings circle").count() == n_items
    page.emulate_media(media="print")
    assert page.locator(".scroll").first.evaluate("box => box.scrollHeight - box.clientHeight") <= 1


def test_the_style_is_in_the_head(visit):
    page = visit(summarize([[1, 2], [2, 1]], sample_weight=[90, 10]).to_html())
    assert (page.locator("head style").count(), page.locator("body style").count()) == (1, 0)


def assert_fits(visit, html):
    """Nothing is cut off on a desk, and a phone's page does not scroll sideways."""
    page = visit(html, viewport={"width": 1000, "height": 800})
    cut_off = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator(".scroll").evaluate_all(cut_off) == 0
    phone = visit(html, viewport=PHONE)
    assert phone.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    return page


def test_the_page_of_the_whole_nfl_ranks_those_who_play_now(visit, tmp_path, data_dir):
    table = pd.read_csv(data_dir / "models" / "nfl.csv.gz")
    page = assert_fits(visit, page_of(tmp_path, table, "rate", "--time", "date", "--elo"))
    assert "123 teams, 32 of them ranked, as of 2021-02-07" in page.locator(".kicker").inner_text()
    assert "could also be first" in page.locator("h1").inner_text()
    assert min(texts(page, ".standings td:last-child")) > "2021"
    assert texts(page, ".legend li") >= {"GB", "CHI", "NE"}
    assert page.locator(".history").count() == 5


def test_the_page_of_a_league_of_30_matches(visit, tmp_path, rng):
    sides = rng.permutation([(a, b) for a in "ABCDEF" for b in "ABCDEF" if a != b])
    table = pd.DataFrame(sides, columns=["home_team", "away_team"]).assign(
        home_goals=rng.poisson(1.5, 30),
        away_goals=rng.poisson(1.1, 30),
        date=pd.date_range("2024-08-10", periods=30, freq="7D"),
    )
    page = assert_fits(visit, page_of(tmp_path, table, "rate", "--time", "date", "--elo"))
    assert "clearly" not in page.locator("h1").inner_text()
    assert page.locator(".standings th.name").inner_text() == "team"
    assert all(700 < int(cell) < 1300 for cell in texts(page, ".standings td:nth-child(5)"))
    counts = page.locator(".pairs td[title]").all_text_contents()
    n_decided = (table["home_goals"] != table["away_goals"]).sum()
    assert sum(int(cell.split("–")[0]) for cell in counts) == n_decided
