"""The dashboard in Chromium, served by `regress dashboard` or from the data branch."""

import csv
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from regress.report.view import build_dashboard_link
from tests.support.data_branch import BRANCH
from tests.support.project import breaking, make_cases
from tests.support.repository import git

MARKUP = '<img src="x" onerror="document.title=1"> **bold** :red[c]'


@pytest.mark.browser
def test_a_walk_through_every_page(repo):
    from playwright.sync_api import expect

    from tools.browser import chromium, serving, settle

    cases = make_cases(30)
    cases[1]["question"] += f" {MARKUP}"
    repo.cases(cases)
    repo.suite(slices=["group"])
    first = repo.stored(repo.push("").run())
    repo.push("break 9").run()
    repo.branch()
    caught = repo.stored(repo.pull_request("break 1 2 3 4 5 6 9").run())
    command = (sys.executable, "-m", "regress", "dashboard", "--repo", str(repo.remote))

    with serving({}, command, "--port", repo.folder) as server, chromium() as browser:
        page, faults, requests = browser.new_page(viewport={"width": 1280, "height": 1400}), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        expect.set_options(timeout=30_000)

        def sees(text):
            expect(page.get_by_text(text).first).to_be_visible()
            settle(page)
            expect(page.get_by_test_id("stException")).to_have_count(0)

        def pick(label, option):
            page.get_by_role("combobox", name=label).click()
            page.get_by_role("option", name=option).click()

        page.goto(server.url)
        sees("96.7% of 30 cases pass")
        page.locator("tbody tr a").first.click()
        sees("6 broken cases")
        assert page.url == build_dashboard_link(server.url, caught)
        sees(MARKUP)
        assert page.locator(".regress img").count() == 0

        pick("Baseline", first.origin.commit[:7])
        sees("Unconfirmed")
        assert f"baseline={first.run_id}" in page.url
        page.reload()
        sees("7 broken cases")

        page.get_by_role("link", name="c2", exact=True).click()
        sees("Passed in 2 of 3 runs")
        page.get_by_role("link", name="All cases").click()
        sees("30 of 30 cases")
        page.get_by_role("button", name="Page 2").click()
        expect(page.locator("tbody tr")).to_have_count(10)
        pick("Outcome", "Failed")
        sees("7 of 30 cases")
        assert "outcome=fail" in page.url
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        with download.value.path().open(encoding="utf-8-sig", newline="") as file:
            assert [row["Expected"] for row in csv.DictReader(file)] == ["yes"] * 7
        page.go_back()
        sees("30 of 30 cases")

        page.get_by_role("link", name="Trends").click()
        sees("2 runs on trunk")
        sees("What changed")

        repo.switch()
        # Playwright holds this thread's event loop.
        with ThreadPoolExecutor() as elsewhere:
            assert elsewhere.submit(repo.push("Be kind.").run).result().outcome == (0, "pass")
        for _ in range(20):
            page.reload()
            sees("runs on trunk")
            if page.get_by_text("3 runs on trunk").count():
                break
        sees("3 runs on trunk")

    assert faults == []
    assert [url for url in requests if not url.startswith((server.url, "data:", "blob:"))] == []


@pytest.mark.browser
@pytest.mark.whole_branch
def test_a_comment_s_link_opens_in_a_dashboard_served_from_the_data_branch(repo, github):
    from playwright.sync_api import expect

    from tools.browser import chromium, comment_page, serving, settle

    repo.cases(make_cases(60))
    first = repo.stored(repo.push("").run())
    second = repo.stored(repo.push("break 9").run())
    clone = repo.root / "deployed"
    git(repo.root, "clone", "--quiet", "--branch", BRANCH, repo.origin_url, str(clone))

    with serving({}, cwd=clone) as server, chromium() as browser:
        repo.branch()
        job = repo.pull_request(breaking(*range(25)))
        # Playwright holds this thread's event loop.
        with ThreadPoolExecutor() as elsewhere:
            caught = repo.stored(elsewhere.submit(job.run, dashboard_url=server.url).result())
        git(clone, "pull", "--quiet")
        page = browser.new_page(viewport={"width": 1280, "height": 700})
        expect.set_options(timeout=30_000)

        def sees(text):
            expect(page.get_by_text(text).first).to_be_visible()
            settle(page)
            expect(page.get_by_test_id("stException")).to_have_count(0)

        [comment] = github.bodies()
        page.set_content(comment_page(comment))
        page.locator(f'a[href^="{server.url}"]').click()
        sees("24 broken cases")
        assert page.url == build_dashboard_link(server.url, caught)

        # The next page is read from its top, and Back returns to the same place on it.
        page.get_by_role("button", name="Page 2").click()
        sees("11 to 20 of 24")
        cards = page.locator(".paged .case")
        expect(cards.first).to_be_in_viewport()
        name = cards.last.locator("a").first.inner_text()
        cards.last.locator("a").first.click()
        sees("Its answers")
        page.go_back()
        sees("11 to 20 of 24")
        expect(page.get_by_role("link", name=name, exact=True)).to_be_in_viewport()

        # A point of a chart opens its run.
        page.get_by_role("link", name="Trends").click()
        sees("2 runs on trunk")
        point = page.locator(".mark-symbol.role-mark path").nth(1)
        point.scroll_into_view_if_needed()
        point.click(force=True)
        sees("1 broken case")
        assert f"run={second.run_id}&baseline={first.run_id}" in page.url
        page.go_back()
        sees("2 runs on trunk")
