"""Uses the status page in Chromium, as page_test.go has set it up, and leaves screenshots."""

import json
import re
import sys

from playwright.sync_api import Browser, Page, expect, sync_playwright

SETTINGS: dict[str, str] = json.loads(sys.argv[1])
FLAGS: list[str] = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def have_worker(action: str) -> None:
    print(action, flush=True)
    sys.stdin.readline()


def shoot(page: Page, name: str) -> None:
    page.screenshot(path=f"{SETTINGS['screenshots']}/{name}.png", full_page=True)


def open_page(browser: Browser, url: str, problems: list[str]) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    origin = url.split("/?")[0]
    page.on("dialog", lambda dialog: problems.append(f"a dialog: {dialog.message}"))
    page.on("pageerror", lambda error: problems.append(str(error)))
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(origin) or problems.append(request.url))
    page.goto(url)
    return page


def check_contents(page: Page) -> None:
    expect(page.locator("#state")).to_have_text("ready")
    expect(page.locator("#summary")).to_contain_text("number 3, has 100 MiB: 50 times the median of 2 MiB")
    expect(page.locator("#skew")).to_be_visible()
    heights = [bar.bounding_box()["height"] for bar in page.locator("#partitions .bar").all()]
    assert len(heights) == 8 and heights[3] > 20 * max(heights[:3] + heights[4:]), heights

    # The charts are live: they gain points.
    line = page.locator("#throughput .line.push")
    expect(line).not_to_have_attribute("points", line.get_attribute("points"))
    expect(page.locator("#memory .area")).to_have_count(6)
    expect(page.locator("#backlog .line")).to_have_count(2)

    names = page.locator("#applications td:first-child").all_text_contents()
    for name in ["<script>alert(1)</script>", "<img src=x onerror=alert(1)>", "../x", r"two\nlines \u{202e}flipped"]:
        assert name in names, names
    expect(page.locator("main script, main img")).to_have_count(0)
    shoot(page, "light")

    page.get_by_role("cell", name="<script>").click()
    expect(page.locator("#partitions h2")).to_contain_text("of “<script>alert(1)</script>”")
    expect(page.locator("#partitions .bar")).to_have_count(3)
    expect(page.locator("#skew")).to_be_hidden()
    page.get_by_role("row", name="long long").press("Enter")
    expect(page.locator("#partitions .bar")).to_have_count(1)

    page.emulate_media(color_scheme="dark")
    # A window narrower than the charts' margins must log no error.
    page.set_viewport_size({"width": 60, "height": 800})
    page.evaluate("dispatchEvent(new Event('resize'))")
    page.set_viewport_size({"width": 390, "height": 800})
    shoot(page, "dark-phone")
    assert page.locator("html").evaluate("html => html.scrollWidth") == 390


def check_refusals(browser: Browser) -> None:
    page = browser.new_page()
    assert page.goto(SETTINGS["remote"]).status == 401
    expect(page.locator("h2")).to_have_text("This page needs a fresh link")
    shoot(page, "refused")
    rebound = SETTINGS["local"].replace("127.0.0.1", "rebound.test")
    assert page.goto(f"{rebound}/api/status").status == 401


def main() -> None:
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=SETTINGS["chromium"], args=FLAGS)
        problems: list[str] = []
        remote = open_page(browser, f"{SETTINGS['remote']}/?ticket={SETTINGS['ticket']}", problems)
        check_contents(remote)
        check_refusals(browser)

        local = open_page(browser, SETTINGS["local"], problems)
        have_worker("drain")
        expect(local.locator("#state")).to_have_text("draining")
        expect(local.locator("#held dd").first).to_have_text("0 B")
        shoot(local, "draining")
        assert not problems, problems

        have_worker("stop")
        expect(local.locator("#state")).to_have_text("no answer")
        shoot(local, "silent")
        have_worker("start")
        expect(local.locator("#state")).to_have_text("ready")
        expect(local.locator("#applications .empty")).to_be_visible()
        expect(local.locator("#partitions")).to_be_hidden()
        shoot(local, "empty")
        expect(remote.locator("#notice")).to_have_text(re.compile("link has expired"))
        browser.close()


main()
