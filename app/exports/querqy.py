"""Querqy's common rules: the one format whose rules can match a whole query and nothing else."""

import re

from ...graph.rules import Rule, stable_id

_SPECIAL = re.compile(r'["*#]')
# What querqy-core 3.18.1 misreads however it is escaped: (which side, pattern, reason).
_UNWRITABLE = (
    ("query rewrite", r"[\x00-\x1f\x7f-\x9f]", "it holds a control character"),
    ("query rewrite", r":", "Querqy reads a colon as field:value"),
    ("query rewrite", r"\\", "Querqy does not match a backslash reliably"),
    ("query", r"(^| )[+-]\S", "Querqy takes a leading + or - off a query's word, as an operator"),
    ("rewrite", r"\$\d", "Querqy reads $ before a digit as a placeholder"),
    ("rewrite", r"=>$", "Querqy reads a line that ends in => as a new rule"),
)


def write(rules: dict[str, list[Rule]]) -> str:
    return "\n".join(_entry(query, group) for query, group in rules.items())


def objection(rule: Rule) -> str | None:
    for sides, pattern, reason in _UNWRITABLE:
        if any(re.search(pattern, getattr(rule, side)) for side in sides.split()):
            return reason
    return None


def _entry(query: str, rules: list[Rule]) -> str:
    lines = [f'"{_escaped(query)}" =>']
    for rule in rules:
        weight = "" if rule.confidence is None else f"({max(rule.confidence, 0.01):.2f})"
        lines.append(f"  SYNONYM{weight}: {_escaped(rule.rewrite)}")
    return "\n".join([*lines, f'  @_id: "{stable_id(query)}"', ""])


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
