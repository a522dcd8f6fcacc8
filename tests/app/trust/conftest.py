import shutil

import polars as pl
import pytest

from nearkin.app import Workspace

LOG = [
    ("iphone 15 case", "case", 30),
    ("futon with mattress", "futon", 12),
    ("lawn mower", "mower", 40),
    ("lawn tractor", "mower", 20),
    ("riding mower", "mower", 4),
    ("drill", "drill", 50),
    ("drills, cordless", "drill", 6),
    ("dewalt 20v drill", "drill", 10),
    ("cordless drill", "drill", 9),
    ("drill for zoë quux 555-123-4567", "drill", 1),
    ("sofa", "sofa", 90),
    ("settee", "sofa", 60),
    ("couch", "sofa", 3),
]


def frame(rows, *columns):
    return pl.DataFrame(rows, schema=columns, orient="row")


@pytest.fixture(scope="package")
def trained(empty_database, server_environment, tmp_path_factory):
    """A workspace's folder after training, which takes too long to repeat for each test."""
    empty_database()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in server_environment.items():
            patch.setenv(name, value)
        with Workspace(tmp_path_factory.mktemp("trained")) as workspace:
            workspace.searches.ingest(frame(LOG, "query", "product_id", "count"))
            workspace.attest.train()
    return workspace.folder


@pytest.fixture
def shop(trained, workspace):
    shutil.copytree(trained, workspace.folder)
    workspace.searches.ingest(frame(LOG, "query", "product_id", "count"))
    return workspace


@pytest.fixture
def rewrites(shop):
    return lambda query, **options: [r.query for r in shop.rewrite([query], **options)[0].rewrites]
