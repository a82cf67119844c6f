"""Writes configuration.md from the settings' own docstrings: python docs/make_configuration.py"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from softsensor.config.settings import Settings
from softsensor.config.unit import TagSettings, TargetSettings

PAGE = Path(__file__).with_name("configuration.md")
INTRODUCTION = """# Configuration

<!-- Written by make_configuration.py. Edit the settings' docstrings, and run it. -->

One TOML file holds everything. `softsensor init` writes a first one, and this is the smallest:

```toml
[units.line1]
topics = ["plant/line1/#"]
step = "30s"

[units.line1.targets.NOx]
```

- Keys are shown with their defaults. An unknown key is an error. Paths are relative to the file.
- A duration is a number with `s`, `m`, `h` or `d`. A condition is a tag, one of `==`, `!=`, `>=`, `<=`, `>`
  and `<`, and a number.
- The environment overrides the file: `SOFTSENSOR_MQTT__PASSWORD` sets `password` under `[mqtt]`. Keep secrets
  there, or in a file: a key that ends in `_file` wins over its namesake.
- A bundle fixes `step`, the targets with their `delay` and `convert`, its inputs' roles, and the longest
  `horizon`. To change those, train again.
"""


def page() -> str:
    return INTRODUCTION + "".join(_tables(Settings, "", {}))


def _tables(section: type[BaseModel], path: str, described: dict[str, str]) -> Iterator[str]:
    """`described` has the table in which each line first stood, so that none stands twice."""
    section.model_rebuild()
    fields, inner, shared = dict(section.model_fields), [], defaultdict(list)
    yield f"\n## {f'`[{path}]`' if path else 'Top level'}\n\n"
    if section is TargetSettings:
        fields = {key: field for key, field in fields.items() if key not in TagSettings.model_fields}
        yield "A target also takes the keys of a [tag](#unitsnametagsname).\n\n"
    for key, field in fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if hasattr(kind, "model_fields"):
                named = ".NAME" if get_origin(field.annotation) is dict else ""
                inner.append((kind, f"{path}.{key}{named}".lstrip(".")))
        if field.description:
            line = f"- {_with_default(key, field)}: {' '.join(field.description.split())}{_choices(field)}\n"
            if (first := described.setdefault(line, path)) == path:
                yield line
            else:
                shared[first].append(f"`{key}`")
    for first, keys in shared.items():
        yield f"- {', '.join(keys)}: As under `{first.rpartition('.')[2]}`.\n"
    for kind, inner_path in inner:
        yield from _tables(kind, inner_path, described)


def _with_default(key: str, field: FieldInfo) -> str:
    if field.is_required():
        return f"`{key}` (required)"
    empty = field.default_factory or field.default in (None, "", (), [], {})
    return f"`{key}`" if empty else f"`{key} = {json.dumps(field.default, default=str)}`"


def _choices(field: FieldInfo) -> str:
    """Nothing where the default and the description name them all."""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    if all(choice == field.default or f"`{choice}`" in str(field.description) for choice in choices):
        return ""
    return f" One of {', '.join(f'`{choice}`' for choice in choices)}."


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
