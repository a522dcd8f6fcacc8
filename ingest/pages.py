"""The title and the readable text of a text, Markdown or HTML file."""

import re

from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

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


def page(content: str, suffix: str) -> tuple[str, str]:
    """The title, "" if the page gives none, and the text."""
    if suffix in HTML:
        return _html(content)
    if suffix not in MARKDOWN:
        return "", "\n".join(map(str.rstrip, re.sub("[\0\xa0]", " ", content).split("\n"))).strip()
    front = _FRONT_MATTER.match(content)
    stated = front and re.search(r"^title ?[:=](.*)", front[2], re.MULTILINE)
    title, text = _html(_MARKDOWN.render(content[front.end() :] if front else content))
    return stated[1].strip().strip("\"'") if stated else title, text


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
