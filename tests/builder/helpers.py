"""Working the builder: in a page as a user does, or through its routes."""

from playwright.sync_api import expect

from support import shared

expect.set_options(timeout=60_000)

BASIC = "org.vistrails.vistrails.basic"


def sample(server, name, **changes):
    return server.upload(name, (shared("vistrails") / "files" / name).read_bytes(), **changes)


class Bench:
    """The builder's page."""

    def __init__(self, page):
        self.page = page
        expect(page.locator("#version")).to_contain_text("Version")

    def settle(self):
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def module(self, title):
        return self.page.locator("#canvas").get_by_role("button", name=title, exact=True)

    def select(self, title):
        self.module(title).click()
        self.settle()

    def add(self, name):
        self.page.get_by_label("Search the modules").fill(name)
        self.press(f"Add {name}")

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def set(self, label, text):
        self.field(label).fill(text)
        self.field(label).blur()
        self.settle()

    def drag(self, source, target, choice=None):
        self.module(source).drag_to(self.module(target))
        if choice:
            self.page.locator("#connections").select_option(label=choice)
            self.page.locator("dialog").get_by_role("button", name="Connect").click()
            expect(self.page.locator("dialog")).to_be_hidden()
            expect(self.page.locator("#inspector h2")).to_have_text(target)
        self.settle()

    def states(self):
        """Once the run has ended."""
        expect(self.page.locator("#result progress")).to_be_hidden()
        pairs = "nodes => nodes.map(node => [node.ariaLabel, node.dataset.state])"
        return dict(self.page.locator("#canvas .node").evaluate_all(pairs))

    def tag(self, name):
        self.field("Tag").fill(name)
        self.press("Tag")
        expect(self.page.locator("#badges")).to_contain_text(name)


class Editor:
    """Each action starts from the version that the last one made."""

    def __init__(self, http, wfid, version):
        self.http, self.home = http, f"/api/workflows/{wfid}"
        self.wfid, self.version = wfid, version

    @classmethod
    def start(cls, http, name, vistrail=True):
        made = http.post("/api/pipelines", json={"name": name, "vistrail": vistrail}).json()
        return cls(http, made["id"], made["latest"])

    def get(self, rest):
        return self.http.get(f"{self.home}/versions/{self.version}/{rest}".rstrip("/")).json()

    def send(self, do, **fields):
        path = f"{self.home}/versions/{self.version}/edits"
        return self.http.post(path, json={"do": do, **fields})

    def do(self, do, **fields):
        reply = self.send(do, **fields)
        assert reply.ok, reply.text
        self.version = reply.json()["version"]
        return reply.json()["module"]

    def add(self, name, package=BASIC):
        return self.do("add", package=package, name=name)

    def refusal(self, do, **fields):
        reply = self.send(do, **fields)
        assert reply.status_code == 400, reply.text
        return reply.json()["error"]["message"]

    def tag(self, name):
        assert self.http.post(f"{self.home}/tags", json={"name": name, "version": self.version}).ok
