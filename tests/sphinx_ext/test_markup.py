"""Markdown, HTML and MediaWiki pages with `<vistrail/>` tags."""

import json
import re
import shutil
import sys
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sphinx_ext.sites import DATA, OTHER_DATA, shared_site
from vt_publish_sphinx.markup.tags import read_page
from vt_publish_sphinx.markup.writers import WRITERS

TAG = '<vistrail filename="plots.py"/>'
SCRIPT = """
    import matplotlib.pyplot as plt
    import pandas as pd
    data = pd.read_csv("tides.csv")
    mean = data.height.mean()
    note = "*é* | [[x]] <b>"
    table = pd.DataFrame({"a|b": ["_x_"], "n": [1]})
    plt.plot(data.height)
"""
CODE = {
    ".md": [
        "`TAG`",
        "`` a ` TAG ``",
        "```\nTAG\n```",
        "~~~~ html\n~~~\nTAG\n~~~~",
        "End.\n\n    TAG",
        "- item\n\n  ```\n  TAG\n  ```",
        "> ```\n> TAG\n> ```",
        "<!-- TAG -->",
        "<pre>\n\nTAG\n\n</pre>",
        "An <code>TAG</code>",
        "\\TAG",
    ],
    ".html": [
        "<pre><b>TAG</b></pre>",
        "<CODE>TAG</CODE>",
        "<!-- TAG -->",
        "<script>x = 'TAG'</script>",
        "<textarea>TAG</textarea>",
        "<a title='TAG'>a</a>",
    ],
    ".wiki": [
        "<nowiki>TAG</nowiki>",
        "<pre>TAG</pre>",
        '<syntaxhighlight lang="xml">\nTAG\n</syntaxhighlight>',
        "<!-- TAG -->",
        " TAG",
    ],
}
LIVE = ["TAG", "Before TAG after", "* TAG", "<div>TAG</div>", "A ` tick, TAG", "1 < 2 TAG<br>"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with shared_site(tmp_path_factory) as site:
        site.write("plots.py", SCRIPT)
        site.write("tides.csv", DATA)
        yield site


def found(folder, suffix, text):
    (path := folder / f"page{suffix}").write_bytes(text.encode())
    return read_page(path).tags


@given(data=st.data(), suffix=st.sampled_from(list(CODE)), newline=st.sampled_from(["\n", "\r\n"]))
def test_exactly_the_tags_outside_code_are_found(tmp_path_factory, data, suffix, newline):
    pieces = data.draw(st.lists(st.sampled_from(CODE[suffix] + LIVE), max_size=8))
    tagged = [p.replace("TAG", f'<vistrail filename="{n}.py"/>') for n, p in enumerate(pieces)]
    text = "\n\n".join(tagged).replace("\n", newline)
    tags = found(tmp_path_factory.getbasetemp(), suffix, text)

    live = [f"{number}.py" for number, piece in enumerate(pieces) if piece in LIVE]
    assert [tag.reference.filename for tag in tags] == live
    assert [text[tag.start : tag.end] for tag in tags] == [
        f'<vistrail filename="{n}"/>' for n in live
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<VISTRAIL FileName='my plots.py' BuildAlways=True />",
        '<vistrail\n  filename = "my plots.py"\n  buildalways\n/>',
        "<vistrail filename=“my plots.py” buildalways=”true”></vistrail>",
        '\ufeff<vistrail filename="my&#32;plots.py" buildalways="True">',
    ],
)
def test_a_tag_is_read_as_people_type_it(tmp_path, text):
    (tag,) = found(tmp_path, ".md", text)

    assert (tag.reference.filename, tag.reference.flags) == ("my plots.py", {"buildalways"})
    assert tag.end == len(text)


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_a_results_text_stays_text_in_markdown(text):
    escaped = WRITERS["markdown"](str, "\n").escape(text)
    page = MarkdownIt("commonmark").enable("strikethrough").render(f"<span>{escaped}</span>")

    assert BeautifulSoup(page, "html.parser").span.contents == [text]


def test_markdown_is_copied_byte_for_byte_around_its_results(site):
    before, between, after = b"\xef\xbb\xbf# T\r\n\r\n", b"\r\n\r\nCaf\xe9  \t", b"`\r\n\r\nEnd"
    value = b'<vistrail filename="plots.py" value="mean:.2f"/>'
    original = before + TAG.encode() + between + value + b" `" + TAG.encode() + after
    site.project.write("docs/page.md", original)

    def build():
        site.project.vt("build", "docs/page.md", "-o", "out put/my page.md")
        copy = (site.project / "out put/my page.md").read_bytes()
        pattern = rb"\[!\[plots.py\]\((.+?)\)\]\((.+?)\)<span[^<>]*></span>"
        pattern += rb"%b<span.*?>(.*?)</span> `%b"
        parts = re.fullmatch(before + pattern % (between, TAG.encode()) + after, copy)
        return [unquote(part.decode()) for part in parts.groups()]

    image, link, mean = build()
    assert mean == "2.00"
    assert (site.project / "out put" / image).read_bytes().startswith(b"\x89PNG")
    assert "tides.csv" in (site.project / "out put" / link).read_text(encoding="utf-8")

    site.write("tides.csv", OTHER_DATA)
    site.project.vt("status", "docs/page.md", expect=1)
    assert build()[2] == "6.00"
    assert not (site.project / "out put" / image).exists()
    shutil.rmtree(site.project / "out put")
    assert (site.project / "out put" / build()[0]).is_file()
    assert (site / "page.md").read_bytes() == original


def test_each_syntax_gets_its_own_forms_without_sphinx(site):
    text = (
        '<vistrail filename="plots.py" width="300" alt="A | line"/>\n\n'
        '<vistrail filename="plots.py" output="table"/>\n\n'
        '<vistrail filename="plots.py" value="note"/>\n'
    )
    names = [site.write(f"forms.{suffix}", text) for suffix in ("md", "html", "wiki")]
    without = "import sys; sys.modules['sphinx'] = sys.modules['docutils'] = None"
    command = f"{without}; from vt_publish.cli import main; sys.exit(main())"
    site.project.call(sys.executable, "-c", command, "build", *names)
    for suffix in ("md", "html"):  # The list of inputs stands once, and serves every result.
        copy = site / f"forms.built.{suffix}"
        traced = json.loads(site.project.vt("trace", copy, "--json").stdout)
        assert [item["inputs"][0]["path"] for item in traced] == ["docs/tides.csv"] * 3
        assert copy.read_text().count("docs/tides.csv") < 3
    markdown, html, wiki = (n.with_suffix(f".built{n.suffix}").read_text() for n in names)

    assert "| :-- | --: |" in markdown
    for page in (MarkdownIt("commonmark").enable("table").render(markdown), html):
        soup = BeautifulSoup(page, "html.parser")
        assert (soup.a.img["width"], soup.a.img["alt"]) == ("300", "A | line")
        assert [cell.get_text() for cell in soup.select("th, td")] == ["a|b", "n", "_x_", "1"]
        assert soup.select_one("span[data-vt-result]").get_text() == "*é* | [[x]] <b>"
    image = re.match(r"\[\[File:(\w+\.png)\|300px\|alt=A &#124; line\]\]", wiki)[1]
    assert (site / "vistrails-images/forms.built.wiki" / image).is_file()
    assert '<table class="wikitable">' in wiki
    assert "[[x]]" not in wiki


def test_mistakes_are_named_by_line_and_no_file_is_harmed(site):
    text = '<vistrail filename="plots.py" ouput="1"/>\n\n<vistrail filename="plots.py/>\n'
    site.write("bad.md", text)
    site.write("bad.built.md", "the last good copy")
    errors = site.project.vt("build", "docs/bad.md", expect=1).stderr

    assert re.search(r'bad.md:1: .*\n.*Did you mean "output"', errors)
    assert "bad.md:3: error: this tag cannot be read" in errors
    assert (site / "bad.built.md").read_text() == "the last good copy"
    assert "original" in site.project.vt("build", "docs/bad.md", "-o", "docs", expect=1).stderr
    assert (site / "bad.md").read_text() == text


def test_the_copy_never_replaces_a_source_an_input_or_another_page(site):
    files = {
        "count.py": 'words = len(open("notes.txt").read().split())\n',
        "notes.txt": "two words",
        "other.md": '<vistrail filename="count.py" value="words"/> more',
    }
    site.write("count.md", '<vistrail filename="count.py" value="words"/>')
    for name, text in files.items():
        site.write(name, text)

    for name, text in files.items():
        done = site.project.vt("build", "docs/count.md", "-o", f"docs/{name}", expect=1)
        assert "Give -o" in done.stderr
        assert (site / name).read_text() == text


def test_a_wiki_page_cannot_run_an_expression(tmp_path):
    (tag,) = found(tmp_path, ".wiki", '<vistrail filename="plots.py" value="open(1)"/>')

    assert tag.error.code == "unsafe-value"
