"""Real text that is already installed: SciPy's docstrings, labelled by subpackage."""

import inspect
import re
from importlib import import_module

from ..graph.corpus import Document

SUBPACKAGES = (
    "fft",
    "integrate",
    "interpolate",
    "linalg",
    "ndimage",
    "optimize",
    "signal",
    "sparse",
    "spatial",
    "special",
    "stats",
)
_LEAST_WORDS = 30
# What follows these headings is code and citations, which name the subpackage outright.
_APPENDIX = re.compile(r"^(?:Examples|References|\*\*Array API Standard Support)", re.MULTILINE)


def sample_documents() -> list[Document]:
    """About a thousand documents, with ids such as `scipy.linalg.solve`."""
    documents: dict[str, Document] = {}  # by text, as one function may have two names
    for subpackage in SUBPACKAGES:
        module = import_module(f"scipy.{subpackage}")
        for name in sorted(set(module.__all__) & vars(module).keys()):
            if document := _document(subpackage, name, vars(module)[name]):
                documents.setdefault(document.text, document)
    return list(documents.values())


def _document(subpackage: str, name: str, member: object) -> Document | None:
    prose = _APPENDIX.split(inspect.cleandoc(member.__doc__ or ""))[0] if callable(member) else ""
    paragraphs = prose.strip().split("\n\n")
    if paragraphs[0].startswith(f"{name}("):  # compiled functions open with their signature
        del paragraphs[0]
    if len(paragraphs) < 2 or len(prose.split()) < _LEAST_WORDS:
        return None
    id, summary = f"scipy.{subpackage}.{name}", " ".join(paragraphs[0].split())
    url = f"https://docs.scipy.org/doc/scipy/reference/generated/{id}.html"
    return Document(id, f"{name}: {summary}", "\n\n".join(paragraphs[1:]), url, (subpackage,))
