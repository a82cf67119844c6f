"""Writes configuration.md from the settings' own docstrings: python docs/make_configuration.py"""

import json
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

- An unknown key is an error. Paths are relative to the file.
- A duration is a number with `s`, `m`, `h` or `d`, such as `"30s"`.
- A condition is a tag, one of `== != >= <= > <` and a number. It is never run as code.
- The environment overrides the file: `SOFTSENSOR_MQTT__PASSWORD` sets `password` under `[mqtt]`.
- A bundle fixes `step`, the targets with their `delay` and `convert`, its inputs' roles, and the longest
  `horizon`. A configuration that contradicts it is refused until you train again.
"""


def page() -> str:
    return INTRODUCTION + "".join(_tables(Settings, ""))


def _tables(section: type[BaseModel], path: str) -> Iterator[str]:
    section.model_rebuild()
    fields, inner = dict(section.model_fields), []
    yield f"\n## {f'`[{path}]`' if path else 'Top level'}\n\n"
    if section is TargetSettings:
        fields = {key: field for key, field in fields.items() if key not in TagSettings.model_fields}
        yield "A target also takes the keys of a tag, below.\n\n"
    yield "| key | default | meaning |\n|---|---|---|\n"
    for key, field in fields.items():
        for kind in (field.annotation, *get_args(field.annotation)):
            if hasattr(kind, "model_fields"):
                named = ".NAME" if get_origin(field.annotation) is dict else ""
                inner.append((kind, f"{path}.{key}{named}".lstrip(".")))
        if field.description:
            meaning = " ".join(field.description.split()) + _choices(field)
            yield f"| `{key}` | {_default(field)} | {meaning} |\n"
    for kind, inner_path in inner:
        yield from _tables(kind, inner_path)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    empty = field.default_factory or field.default in (None, "", (), [], {})
    return "" if empty else f"`{json.dumps(field.default, default=str)}`"


def _choices(field: FieldInfo) -> str:
    if get_origin(field.annotation) is not Literal:
        return ""
    return f" One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
