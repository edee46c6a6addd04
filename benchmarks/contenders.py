"""vt-publish as further peers, with default settings. Import it after `peers` has been loaded."""

import docx
import peers
import pptx
from harness import VT_PUBLISH, cell_script, latex_code, rst_code


class Latex(peers.Latex):
    tools = ("pdflatex", "latexmk")
    packages = "vistrails"

    def opening(self):
        return [latex_code("vtcell", peers.SETUP)]

    def figure(self, figure):
        return latex_code("vtfigure", figure.code, r"[width=0.8\linewidth]")

    def commands(self):
        return [[VT_PUBLISH, "build", "report.tex"]]


class Sphinx(peers.Sphinx):
    conf = 'extensions = ["vt_publish_sphinx"]\n'

    def blocks(self, section):
        figures = [rst_code("vt-figure", figure.code) for figure in section.figures]
        return [rst_code("vt-cell", peers.SETUP), *figures]


class Office(peers.Peer):
    """The code is in a script. The document is typed once, and after that edited and saved."""

    document = ""

    def sources(self, report):
        figures = {figure.name: figure.code for figure in report.figures()}
        return {"report.py": cell_script(peers.SETUP, figures)}

    def placeholder(self, figure):
        return "{{vistrail: filename=report.py, cell=" + figure.name + "}}"

    def save(self, report, folder):
        path = folder / self.document
        if not path.exists():
            self.typed(report).save(path)
        elif report.marker not in self.text(folder):
            opened, paragraphs = self.opened(path)
            paragraph = next(item for item in paragraphs if "Draft" in item.text)
            paragraph.text = next(s.prose for s in report.sections() if report.marker in s.prose)
            opened.save(path)

    def commands(self):
        return [[VT_PUBLISH, "build", self.document]]

    def images(self, folder):
        return peers.zip_members(folder / self.document, r"/media/[^/]+\.png$")

    def text(self, folder):
        return "\n".join(item.text for item in self.opened(folder / self.document)[1])


class Word(Office):
    document = "report.docx"

    def typed(self, report):
        document = docx.Document()
        for section in report.sections():
            document.add_heading(section.name)
            for text in [section.prose, *map(self.placeholder, section.figures)]:
                document.add_paragraph(text)
        return document

    def opened(self, path):
        document = docx.Document(path)
        return document, document.paragraphs


class PowerPoint(Office):
    document = "report.pptx"

    def typed(self, report):
        deck = pptx.Presentation()
        layout = deck.slide_layouts.get_by_name("Title and Content")
        for section in report.sections():
            for text in [section.prose, *map(self.placeholder, section.figures)]:
                title, body = deck.slides.add_slide(layout).placeholders
                title.text, body.text = section.name, text
        return deck

    def opened(self, path):
        deck = pptx.Presentation(path)
        shapes = [shape for slide in deck.slides for shape in slide.shapes]
        return deck, [shape for shape in shapes if shape.has_text_frame]


class Project(peers.Project):
    """Adds what the peers' text files cannot carry: the project's root, and Office files."""

    def write(self, report):
        super().write(report)
        if self.peer in OURS.values() and not (self.folder / "vt-publish.toml").exists():
            (self.folder / "vt-publish.toml").touch()
        if isinstance(self.peer, Office):
            self.peer.save(report, self.folder)


OURS = {
    "latex": Latex("vt-publish-latex", suffix="pdf"),
    "sphinx": Sphinx("vt-publish-sphinx"),
    "word": Word("vt-publish-docx"),
    "powerpoint": PowerPoint("vt-publish-pptx"),
}
