"""A text, Markdown or HTML file as a document: its title and its readable text."""

import re
import unicodedata
from contextlib import suppress
from pathlib import PurePosixPath

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from ..graph.corpus import Document
from .files import GUESSED, GUESSED_NOTE, NOT_TEXT, UNDECODED, File
from .limits import DOCUMENT_TOO_LONG, MAX_DOCUMENT_LENGTH, MAX_RECORD_LENGTH
from .options import Reading
from .report import Report

TEXT = (".txt", ".text", ".rst")
MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm", ".xhtml")
SUFFIXES = TEXT + MARKDOWN + HTML

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(\w+ ?[:=].*?\n)\1[ \t]*(?:\n|$)", re.DOTALL)
_NOT_CONTENT = ["head", "script", "style", "noscript", "template", "svg", "nav", "footer"]
_BLOCKS = """p, div, br, hr, li, dt, dd, tr, td, th, h1, h2, h3, h4, h5, h6, pre, blockquote,
    section, article, header, aside, figcaption, summary, option, button"""
_HTML_START = re.compile(r"<(!doctype|html|p|div|h[1-6]|ul|ol|table|article|section)[ >]", re.I)
_MARKDOWN = MarkdownIt().enable("table")


def read_page(file: File, reading: Reading, report: Report) -> Document | None:
    """Named by its path within its folder, and labelled by the folders on the way."""
    report.read += 1
    with file.text(_page_encoding(file, reading, report)) as stream:
        content = stream.read(MAX_RECORD_LENGTH).removeprefix("\ufeff")
    if len(content) == MAX_RECORD_LENGTH:
        report.reject(file.name, 1, DOCUMENT_TOO_LONG, content)
        return None
    if UNDECODED in content:
        report.reject(file.name, content.count("\n", 0, content.index(UNDECODED)) + 1, NOT_TEXT, "")
        return None
    title, text = _title_and_text(unicodedata.normalize("NFC", content), file.suffix)
    if len(text) > MAX_DOCUMENT_LENGTH:
        report.reject(file.name, 1, DOCUMENT_TOO_LONG, text)
        return None
    path = PurePosixPath(unicodedata.normalize("NFC", str(file.path)))
    if text and not title:
        title = re.sub(r"[-_]+", " ", path.name.rpartition(file.suffix)[0] or path.stem)
    return Document(str(path), title, text, labels=path.parts[:-1])


def _page_encoding(file: File, reading: Reading, report: Report) -> str:
    encoding = file.encoding(reading)
    if encoding != GUESSED or reading.encoding:
        return encoding
    if file.suffix in HTML and (declared := _declared_encoding(file.start(2048))):
        return declared
    report.note(GUESSED_NOTE)
    return encoding


def _title_and_text(content: str, suffix: str) -> tuple[str, str]:
    """The title, "" if the page gives none, and the text."""
    if suffix in HTML:
        return _html(content)
    if suffix not in MARKDOWN:
        return "", "\n".join(map(str.rstrip, re.sub("[\0\xa0]", " ", content).split("\n"))).strip()
    front = _FRONT_MATTER.match(content)
    stated = front and re.search(r"^title ?[:=](.*)", front[2], re.MULTILINE)
    title, text = _html(_MARKDOWN.render(content[front.end() :] if front else content))
    return stated[1].strip().strip("\"'") if stated else title, text


def _declared_encoding(html: bytes) -> str | None:
    """The code page that an HTML file names, if it is one beyond Unicode and Western European."""
    named = re.search(rb"""<meta[^>]+charset=["']?(?!utf|iso-8859-1\b)([\w-]+)""", html, re.I)
    with suppress(LookupError, UnicodeError):
        return named[1].decode() if named and "a".encode(named[1].decode()) else None
    return None


def without_markup(text: str) -> str:
    """Help centres export the bodies of their articles as HTML."""
    return "\n".join(filter(None, _html(text))) if _HTML_START.match(text) else text


def _html(content: str) -> tuple[str, str]:
    tree = LexborHTMLParser(content)
    in_head = tree.css_first("head title")
    title = in_head.text() if in_head else ""
    tree.strip_tags(_NOT_CONTENT)
    body = tree.css_first("main") or tree.body
    if body is None:
        return title, ""
    # A page's <title> usually carries the site's name too, so its heading is the better title.
    if heading := body.css_first("h1"):
        title = heading.text().strip() or title
        heading.decompose()
    for block in body.css(_BLOCKS):
        block.insert_before("\n")
        block.insert_after("\n")
    lines = (" ".join(line.split()) for line in body.text().splitlines())
    return " ".join(title.split()), "\n".join(line for line in lines if line)
