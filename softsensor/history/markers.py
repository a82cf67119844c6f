"""Numbers that stand for "no value", found among the suspects of the tags' surveys."""

from collections.abc import Iterator, Mapping

import numpy as np

from softsensor.history.survey import Survey

_SHOWN_TAGS = 5


def find_markers(surveys: Mapping[str, Survey]) -> dict[float, list[str]]:
    """Each marker, with the tags in which it stands far from all other values."""
    found: dict[float, list[str]] = {}
    for name, survey in surveys.items():
        for value in survey.suspects:
            if survey.low > value / 2 if value < 0 else survey.high < value / 2:
                found.setdefault(value, []).append(name)
    # A tag that is always -200 may be a setting, unless -200 is a marker in another.
    return {
        value: names
        for value, names in sorted(found.items())
        if any(surveys[name].high > -np.inf for name in names)
    }


def marker_notes(
    markers: Mapping[float, list[str]], surveys: Mapping[str, Survey], left_out: bool
) -> Iterator[str]:
    for value, names in markers.items():
        count = sum(surveys[name].suspects[value] for name in names)
        more = f" and {len(names) - _SHOWN_TAGS} more" if len(names) > _SHOWN_TAGS else ""
        tags = ", ".join(names[:_SHOWN_TAGS]) + more
        yield f'{value:.10g} looks like a marker for "missing" in {count} cell(s) of {tags}. ' + (
            f"They are left out. Confirm with --missing {value:.10g}, or keep them with --missing none "
            f"(missing = [{value:.10g}] or [] under the unit's history in a configuration)."
            if left_out
            else "They are kept, as it is not listed as missing."
        )
