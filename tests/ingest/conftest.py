import pytest

from nearkin.ingest.options import Reading
from nearkin.ingest.searches import read_logs


@pytest.fixture
def saved(tmp_path):
    """A function that saves text or bytes under a name, and returns the path."""

    def save(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read_log(saved):
    """A function from a log's content to its pairs and its report, whose sum it checks."""

    def read(content, name="log.csv", **options):
        source = saved(content, name) if isinstance(content, str | bytes) else content
        logs, [report, *_] = zip(*read_logs([source], Reading(**options)), strict=True)
        assert report.read == report.loaded + report.skipped + report.rejected
        return [pair for log in logs for pair in log.pairs], report

    return read
