"""A person at a browser."""

import re

from playwright.sync_api import expect

# What Markdown, HTML, MathJax and Plotly would each take for their own.
MARKUP = "![x](http://127.0.0.1:9/a.png) <b>x</b> $x$ %{y}"
expect.set_options(timeout=60_000)


class Visitor:
    def __init__(self, browser, url):
        self.url, self.requests, self.blocked = url, [], []
        self.page = browser.new_page(viewport={"width": 1366, "height": 1000})
        self.page.set_default_timeout(60_000)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("websocket", lambda socket: self.requests.append("http" + socket.url[2:]))
        self.page.on("console", self._note_if_blocked)
        self.main = self.page.get_by_test_id("stMain")
        self.page.goto(url)

    def open(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
        expect(self.main.locator("h1")).to_have_text(title)
        self.wait()

    def wait(self):
        expect(self.page.locator("[data-test-script-state=notRunning]")).to_be_attached()

    def click(self, text, within=None):
        (within or self.main).get_by_text(text, exact=True).filter(visible=True).first.click()

    def type(self, label, text):
        field = self.page.get_by_label(label, exact=True).filter(visible=True)
        field.fill(text)
        field.press("Enter")

    def choose(self, label, option):
        self.page.get_by_test_id("stSelectbox").filter(has_text=label).locator("input").click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def upload(self, name, text):
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        self.page.locator("input[type=file]").set_input_files(file)

    def download(self, label):
        with self.page.expect_download() as started:
            self.click(label, self.page)
        return started.value.path().read_text(encoding="utf-8-sig")

    def sees(self, *texts):
        for text in texts:
            expect(self.main).to_contain_text(text)
        self.wait()

    def table(self, header):
        """The rows of the first table with this column, as lists of texts."""
        table = self.main.locator("table", has=self.page.locator("th", has_text=header)).first
        return table.evaluate(
            "t => [...t.tBodies[0].rows].map(row => [...row.cells].map(cell => cell.innerText))"
        )

    def chart(self, key):
        return self.main.locator(f"[class*='st-key-{key}'] .js-plotly-plot")

    def curves(self, key, axis="y"):
        """What a chart has drawn, by the name of each trace."""
        expect(self.chart(key).locator(".main-svg").first).to_be_visible()
        script = "(c, axis) => c._fullData.map(t => [t.name, Array.from(t[axis] ?? [])])"
        return dict(self.chart(key).evaluate(script, axis))

    def check(self):
        """Holds after anything that a visitor does."""
        assert self.requests
        assert [u for u in self.requests if not u.removeprefix("blob:").startswith(self.url)] == []
        assert self.blocked == []
        assert not re.search("Traceback|page failed|job failed", self.main.inner_text())
        assert self.main.locator("img, .katex, b:text-is('x')").count() == 0

    def _note_if_blocked(self, message):
        if "Content Security Policy" in message.text:
            self.blocked.append(message.text)
