from functools import partial

from benchmarks.rig.report import main
from benchmarks.scaling import commands, formats, row

PARTS = {
    **{name: partial(commands.offline, name) for name in commands.COMMANDS},
    "live": commands.live,
    "check": commands.check,
    "formats": formats.formats,
}

main("scaling", row.HEADING, PARTS)
