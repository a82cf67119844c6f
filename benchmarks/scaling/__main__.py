from functools import partial

from benchmarks.rig.report import main
from benchmarks.scaling import commands, formats, reporting, row

PARTS = {
    **{name: partial(commands.offline, name) for name in commands.COMMANDS},
    "live": commands.live,
    "report": reporting.report,
    "check": commands.check,
    "formats": formats.formats,
}

main("scaling", row.HEADING, PARTS)
