from benchmarks.rig.report import main
from benchmarks.speed import files, footprint, latency, networks, row, throughput

PARTS = {
    "per-tag": throughput.a_message_a_tag,
    "per-scan": throughput.a_message_a_scan,
    "latency": latency.latency,
    "networks": networks.networks,
    "one-unit": footprint.one_unit,
    "fleet": footprint.fleet,
    "backtest": files.backtest,
    "reading": files.reading,
    "replay": files.replay,
}

main("speed", row.HEADING, PARTS)
