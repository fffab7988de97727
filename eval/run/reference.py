"""Writes docs/config.md from the settings dataclasses and their fields' comments: `make docs`."""

import ast
import inspect
import io
import json
import sys
import textwrap
import tokenize
from collections.abc import Iterable, Iterator
from pathlib import Path

from zs6d_bop.method import Method

from .config import GROUPS, options, read_config
from .files import write_text
from .parts import Node, settings_of
from .plugins import TARGET, locate
from .settings import RunSettings

INTRODUCTION = """\
# Config keys

`zs6d eval`, `onboard`, `detect`, `sweep`, `ablate` and `submit` take any of these as `key=value`, and so does `make`.
`predict` and `track` take those of the method. `make docs` writes this page from the code.

- An unknown key or a value of the wrong kind is an error. No key needs Hydra's `+`.
- Paths and other text need only the shell's quotes. A list goes in brackets: `[1,2]`.
- `refiner=null verifier=null` stops at coarse poses. `refiner=default` brings back a stage that a preset leaves out.
- `device`, `precision` and `segmenter.KEY` reach every part that has such a key, unless the part's own key is given.
- `PART._target_=MODULE.CLASS` puts [a class of your own](plugins.md) in a part's place.
"""
PLACEHOLDERS = {"detector=file": ["detector.path=FILE"]}
STAND_ALONE = ("detector", "renderer", "scorer", "method")  # the other groups' choices share one class


def reference() -> str:
    default = read_config([])
    groups = [f"| `{group}` | `{default.choices[group]}` | {_code(*options(group))} |" for group in GROUPS]
    sections = [INTRODUCTION, "## Groups\n", "| key | default | choices |\n|---|---|---|\n" + "\n".join(groups) + "\n"]
    comments = _comments(RunSettings) | _comments(Method)
    plain = {key: value for key, value in default.tree.items() if not isinstance(value, dict)}
    sections += ["## The run\n", _table(_rows(plain, comments, ""))]
    for key, node in default.tree.items():
        if isinstance(node, dict):
            sections += _section(f"`{key}={default.choices[key]}`" if key in GROUPS else f"`{key}`", key, node)
    for choice in (f"{group}={name}" for group in STAND_ALONE for name in options(group)):
        group = choice.partition("=")[0]
        for key, node in read_config([choice, *PLACEHOLDERS.get(choice, [])]).tree.items():
            own = key == group or (group == "method" and key not in GROUPS)
            if own and isinstance(node, dict) and node != default.tree[key]:
                sections += _section(f"`{choice}`" + f": `{key}`" * (key != group), key, node)
    return "\n".join(sections)


def _section(title: str, key: str, node: Node) -> list[str]:
    cls = locate(node[TARGET])
    summary = (vars(cls)["__doc__"] or "").partition("\n")[0]
    if summary.startswith(f"{cls.__name__}("):  # what a dataclass without a docstring is given
        summary = (inspect.getdoc(inspect.getmodule(cls)) or "").partition("\n")[0]
    rows = list(_rows(node, _comments(cls), f"{key}."))
    summary = "" if summary.startswith(title) or key == "dataset" else summary
    body = [f"{summary}\n"] * bool(summary) + [_table(rows)] * bool(rows)
    return [f"## {title}\n", *body] if body else []


def _rows(node: Node, comments: dict[str, str], prefix: str) -> Iterator[str]:
    for name, value in node.items():
        if isinstance(value, dict) and TARGET in value:
            yield from _rows(value, _comments(locate(value[TARGET])), f"{prefix}{name}.")
        elif name != TARGET:
            shown = str(value) if isinstance(value, str | Path) else json.dumps(value, separators=(",", ":"))
            meaning = comments.get(name) or _comments(RunSettings).get(name, "")
            yield f"| `{prefix}{name}` | `{shown}` | {meaning.replace('|', '/')} |"


def _table(rows: Iterable[str]) -> str:
    return "| key | default | meaning |\n|---|---|---|\n" + "".join(f"{row}\n" for row in rows)


def _comments(cls: type) -> dict[str, str]:
    """By field, the comment at the end of its line, or else the one on the line above."""
    source = textwrap.dedent(inspect.getsource(cls))
    tokens = [
        token for token in tokenize.generate_tokens(io.StringIO(source).readline) if token.type == tokenize.COMMENT
    ]
    beside = {token.start[0]: token.string.lstrip("# ") for token in tokens}
    below = {token.start[0] + 1: beside[token.start[0]] for token in tokens if token.line.lstrip().startswith("#")}
    (definition,) = ast.parse(source).body
    return {
        statement.target.id: beside.get(statement.end_lineno or 0) or below.get(statement.lineno, "")
        for statement in ast.iter_child_nodes(definition)
        if isinstance(statement, ast.AnnAssign)
        and isinstance(statement.target, ast.Name)
        and statement.target.id in settings_of(cls)
    }


def _code(*names: str) -> str:
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    write_text(Path(sys.argv[1]), reference())
