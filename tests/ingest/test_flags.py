from dataclasses import fields
from datetime import date, datetime

import click
import pytest
from click.testing import CliRunner

from nearkin.app.cli import reading as flags
from nearkin.ingest.options import Reading

DECORATORS = [
    flags.log_options,
    flags.product_options,
    flags.document_options,
    flags.link_options,
    flags.query_options,
]


def command_with(options):
    return click.command()(options(lambda reading: reading))


@pytest.mark.parametrize("options", DECORATORS)
def test_no_flags_say_nothing(options):
    assert command_with(options).main([], standalone_mode=False) == Reading()


def test_every_override_has_a_flag():
    names = {option.name for options in DECORATORS for option in command_with(options).params}
    assert names == {field.name for field in fields(Reading)}


def test_flags_become_one_reading():
    line = (
        "--separator tab --since 2025-01-31 --until 2025-02-01T18:00 --action-weight purchase=2.5"
    )
    assert command_with(flags.log_options).main(line.split(), standalone_mode=False) == Reading(
        separator="\t",
        since=date(2025, 1, 31),
        until=datetime(2025, 2, 1, 18),
        action_weights={"purchase": 2.5},
    )


@pytest.mark.parametrize("line", ["--action-weight click", "--action-weight click=-1"])
def test_a_bad_value_shows_a_good_one(line):
    result = CliRunner().invoke(command_with(flags.log_options), line)
    assert result.exit_code == 2
    assert "is not like" in result.output
