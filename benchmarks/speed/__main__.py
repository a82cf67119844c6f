from benchmarks.rig.report import main
from benchmarks.speed import files, footprint, latency, marks, networks, row, throughput

PARTS = {
    "per-tag": throughput.a_message_a_tag,
    "paced": throughput.at_a_plants_pace,
    "formats": throughput.formats,
    "per-scan": throughput.a_message_a_scan,
    "latency": latency.latency,
    "networks": networks.networks,
    "one-unit": footprint.one_unit,
    "fleet": footprint.fleet,
    "mark": marks.marks,
    "backtest": files.backtest,
    "commands": files.short_commands,
    "reading": files.reading,
    "replay": files.replay,
}

main("speed", row.HEADING, PARTS)
