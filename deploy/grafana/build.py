"""Writes the three dashboards: `python -m deploy.grafana.build`."""

import json
from pathlib import Path

from deploy.grafana.parts import (
    Json,
    band,
    chart,
    chosen,
    dashboard,
    field,
    is_chosen,
    nothing,
    table,
    thresholds,
    tile,
    timeline,
    variable,
    words,
)

FOLDER = Path(__file__).parent / "dashboards"

UNIT = is_chosen("unit", "unit")
GAS = f"{UNIT} AND {is_chosen('target', 'gas')}"
GAS_AS_TAG = f"{UNIT} AND {is_chosen('tag', 'gas')}"
PERIOD = is_chosen("period", "period")
# With nulls, since Grafana would else bridge a gap and hold the last status up to now.
OVER_TIME = "AND $timeFilter GROUP BY time($__interval) fill(null)"
NEWEST = "ORDER BY time DESC LIMIT 1"
LATELY = "AND time > now() - 2d"  # InfluxDB 3 Core refuses a query over about three days
# The current_ measurements are stamped with the end of their validity. The next may still be on its way.
STILL_VALID = "AND time > now() - 10s"
NOTHING_CURRENT = "nothing current"

UNITS = 'SHOW TAG VALUES FROM "heartbeat", "step_mean" WITH KEY = "unit"'
GASES = f'SHOW TAG VALUES FROM "heartbeat", "hurst" WITH KEY = "target" WHERE {UNIT}'
INTERVAL = variable(
    "interval", f'SELECT "interval", max("step") FROM "heartbeat" WHERE {UNIT} {LATELY}', hide=2, refresh=2
)
STATUSES = {
    "ok": "green",
    "warming_up": "blue",
    "off": "gray",
    "reading_old": "light-blue",
    "analyser_down": "yellow",
    "out_of_range": "orange",
    "inputs_degraded": "orange",
    "inputs_missing": "red",
}
RISK = {
    "unit": "percentunit",
    "decimals": 0,
    "thresholds": thresholds("green", (0.2, "yellow"), (0.5, "red")),
}
COLOURED = {"custom_cellOptions": {"type": "color-text"}}
DOTS = {"custom_drawStyle": "points", "custom_pointSize": 4, "custom_showPoints": "always"}
DASHED = {"custom_lineStyle": {"fill": "dash", "dash": [8, 6]}}
LIMIT = field("Limit", "red", **DASHED)


def means(measurement: str, where: str, columns: dict[str, str]) -> str:
    selected = ", ".join(f'mean("{key}") AS "{name}"' for name, key in columns.items())
    return f'SELECT {selected} FROM "{measurement}" WHERE {where} {OVER_TIME}'


def current_estimate(group: str = "") -> str:
    columns = '"value" AS "Estimate", "lower" AS "From", "upper" AS "To", "uom" AS "In", "status" AS "Status"'
    return f'SELECT {columns} FROM "current_estimate" WHERE {GAS} {STILL_VALID} {group} {NEWEST}'


def alarms(title: str, where: str, *fields: Json) -> Json:
    newest = (
        'SELECT last("active") AS "active", "message", "since" FROM "alarm_state" '
        f'WHERE {where} {LATELY} GROUP BY "unit", "name"'
    )
    columns = '"since" AS "Since", "message" AS "Message"'
    query = f'SELECT {columns} FROM ({newest}) WHERE "active" = true GROUP BY "unit", "name"'
    message = field("Message", custom_wrapText=True, custom_minWidth=400)
    about = "Whatever the time range. A running daemon confirms each once a minute."
    return table(title, about, query, message, *fields, time="Confirmed", noValue="No alarm reported")


def outlooks(group: str, *fields: Json) -> Json:
    columns = (
        '"so_far" AS "So far", "projected" AS "Projected", "limit" AS "Limit", '
        '"probability" AS "Chance of exceeding", "allowed" AS "The rest may average"'
    )
    return table(
        "Outlook",
        "The periods under way, for each limit.",
        f'SELECT {columns} FROM "current_outlook" WHERE {GAS} {STILL_VALID} GROUP BY {group} {NEWEST}',
        field("Chance of exceeding", **RISK, **COLOURED),
        *fields,
        time="Valid until",
        noValue=NOTHING_CURRENT,
    )


def operator() -> Json:
    # The newest point of each lead is the newest forecast. It leaves the chart soon after its time.
    forecast = (
        'SELECT "value" AS "Forecast", "lower" AS "Forecast from", "upper" AS "Forecast to" FROM ('
        f'SELECT last("value") AS "value", "lower", "upper" FROM "forecast" WHERE {GAS} '
        'AND $timeFilter AND time > now() - 10m GROUP BY "lead")'
    )
    limit = means("outlook", f"{GAS} AND {PERIOD}", {"Limit": "limit"})
    stack = chart(
        "At the stack",
        "Believable readings at the time that they describe, the estimate and the newest forecast, each with "
        "its 90 % band. The limit applies to the period's mean. A range that ends at now hides the forecast.",
        [
            means("estimate", GAS, {"Estimate": "value", "From": "lower", "To": "upper"}),
            means("residual", GAS, {"Reading": "measured"}),
            forecast,
            limit,
        ],
        field("Estimate", "blue"),
        *band("To", "From", "blue"),
        field("Reading", "text", **DOTS),
        field("Forecast", "purple", **DASHED),
        *band("Forecast to", "Forecast from", "purple"),
        LIMIT,
    )
    # InfluxDB gives the leads in the order of text: 1, 10, 11, 2.
    stack["transformations"] = [{"id": "sortBy", "options": {"sort": [{"field": "Time"}]}}]
    period = f"{GAS_AS_TAG} AND {PERIOD}"
    # Every period starts on a whole minute, and no two of one length in the same.
    highest = (
        'SELECT max("revision"), "value", "valid", "filled" FROM "average_revision" '
        f"WHERE {period} AND $timeFilter GROUP BY time(1m) fill(none)"
    )
    averages = chart(
        "Averages against the limit",
        "Each stands at its period's start. Filled has estimates in place of missing readings.",
        [
            f'SELECT "value" AS "Measured" FROM ({highest}) WHERE "valid" = true',
            f'SELECT "filled" AS "Filled" FROM ({highest})',
            limit,
        ],
        field("Measured", "blue", custom_drawStyle="bars", custom_barAlignment=1, custom_fillOpacity=40),
        field("Filled", "orange", **DOTS),
        LIMIT,
    )
    heading = chart(
        "Where the period is heading",
        "Its projected mean with a 90 % band, as seen at each step.",
        [
            means(
                "outlook",
                f"{GAS} AND {PERIOD}",
                {
                    "Projected": "projected",
                    "From": "lower",
                    "To": "upper",
                    "So far": "so_far",
                    "Limit": "limit",
                },
            )
        ],
        field("Projected", "purple"),
        *band("To", "From", "purple"),
        field("So far", "text"),
        LIMIT,
    )
    as_sent = chart(
        "The analyser as sent",
        "Calibrations and faults included.",
        [means("step_mean", GAS_AS_TAG, {"Analyser": "value"})],
        field("Analyser", "text", **DOTS),
    )
    chance = (
        f'SELECT "probability", "limit" FROM "current_outlook" '
        f"WHERE {GAS} AND {PERIOD} {STILL_VALID} {NEWEST}"
    )
    last = f'SELECT "status" FROM "estimate" WHERE {GAS} {LATELY} {NEWEST}'
    status_tile = {"mappings": [*words(STATUSES), nothing(NOTHING_CURRENT)], "noValue": NOTHING_CURRENT}
    tiles = [
        tile("Estimate", "The newest step's.", current_estimate(), "Estimate"),
        tile("In", "Its unit of measure.", current_estimate(), "In"),
        tile("Status", "How far it can be relied on.", current_estimate(), "Status", **status_tile),
        tile("Estimated", "When the last estimate was made.", last, "Time", unit="dateTimeFromNow"),
        tile("Limit", "On the chosen period's mean.", chance, "limit"),
        tile(
            "Chance of exceeding",
            "In the period under way.",
            chance,
            "probability",
            **RISK,
            mappings=[nothing("none", "text")],
        ),
    ]
    status = f'SELECT last("status") AS "Status" FROM "estimate" WHERE {GAS} {OVER_TIME}'
    periods = f'SHOW TAG VALUES FROM "average", "outlook" WITH KEY = "period" WHERE {UNIT}'
    return dashboard(
        "Operator",
        ("now-6h", "now+1h"),
        [
            variable("unit", UNITS),
            variable("gas", GASES),
            variable("period", periods, current=chosen("1h")),
            INTERVAL,
        ],
        (3, tiles),
        (11, [stack]),
        (3, [timeline("Status of the estimate", "", status, STATUSES)]),
        (6, [outlooks('"period"'), alarms("Alarms", UNIT)]),
        (9, [averages | {"timeFrom": "2d"}, heading]),
        (7, [as_sent]),
    )


def model_health() -> Json:
    def line(title: str, about: str, measurement: str, formula: str, **defaults: object) -> Json:
        query = f'SELECT {formula} AS "{title}" FROM "{measurement}" WHERE {GAS} {OVER_TIME}'
        return chart(title, about, [query], field(title, "blue"), **defaults)

    def marked(level: float) -> Json:
        return {
            "thresholds": thresholds("transparent", (level, "green")),
            "custom": {"thresholdsStyle": {"mode": "dashed"}},
        }

    errors = means("residual", GAS, {"Estimate": "rolling_mae", "Last reading": "last_reading_mae"})
    colours = field("Estimate", "blue"), field("Last reading", "gray")
    error = chart("Error", "Mean absolute, over about 200 readings.", [errors], *colours, min=0)
    coverage = line(
        "Coverage",
        "The share of readings within the band. It should stay near 90 %.",
        "residual",
        'mean("rolling_coverage")',
        unit="percentunit",
        max=1,
        **marked(0.9),
    )
    residual = line(
        "Reading minus estimate", "It should centre on 0.", "residual", 'mean("measured") - mean("estimate")'
    )
    correction = line(
        "Correction",
        "What is added to the network's output. If it stays large, check the analyser and train again.",
        "estimate",
        'mean("value") - mean("uncorrected")',
    )
    age = line("Age of the reading", "The newest that was used.", "estimate", 'max("reading_age")', unit="s")
    hurst = line("Hurst exponent", "0.5 is white noise.", "hurst", 'mean("value")', **marked(0.5))
    regime = timeline(
        "Regime",
        "The Hurst exponent against the band of white noise.",
        f'SELECT last("regime") AS "Regime" FROM "hurst" WHERE {GAS} {OVER_TIME}',
        {"persistent": "blue", "random": "gray", "anti_persistent": "purple"},
    )
    bundle = f'SELECT last("bundle_id") AS "Bundle" FROM "estimate" WHERE {GAS} {OVER_TIME}'
    step_means = means("step_mean", f"{UNIT} AND {is_chosen('tag', 'input')}", {"Step mean": "value"})
    repeated = {"repeat": "input", "repeatDirection": "h", "maxPerRow": 3}
    inputs = f'SHOW TAG VALUES FROM "step_mean" WITH KEY = "tag" WHERE {UNIT}'
    return dashboard(
        "Model health",
        ("now-2d", "now"),
        [variable("unit", UNITS), variable("gas", GASES), variable("input", inputs, multi=True), INTERVAL],
        (8, [error, coverage]),
        (8, [residual, correction]),
        (8, [age, hurst]),
        (4, [timeline("Bundle", "The model in use.", bundle, {}), regime]),
        (6, [alarms("Alarms of inputs and model", f'{UNIT} AND "name" =~ /^(input|analyser|drift|hurst)/')]),
        (7, [chart("${input}", "Pick tags under Input.", [step_means]) | repeated]),
    )


def fleet() -> Json:
    operator_page = "/d/softsensor-operator?var-unit=${__data.fields.unit:percentencode}"
    link = field("unit", links=[{"title": "Operator", "url": operator_page}])
    each = '"unit", "target"'
    now = table(
        "Now",
        "The estimates that are still valid. A unit that is missing here is silent, or its daemon is down.",
        current_estimate(f"GROUP BY {each}"),
        field("Status", mappings=words(STATUSES), **COLOURED),
        link,
        time="Valid until",
        noValue=NOTHING_CURRENT,
    )
    heard = table(
        "Daemons",
        "When each unit's daemon last wrote. It does once a minute.",
        f'SELECT last("step") AS "Step" FROM "heartbeat" WHERE {UNIT} {LATELY} GROUP BY "unit"',
        field("Step", unit="s"),
        link,
        time="Last heard",
    )
    statuses = timeline(
        "Status of the estimates",
        "Blank where there was none.",
        f'SELECT last("status") FROM "estimate" WHERE {GAS} AND $timeFilter '
        f"GROUP BY time($__interval), {each} fill(null)",
        STATUSES,
    )
    statuses["targets"][0]["alias"] = "$tag_unit $tag_target"
    accuracy = table(
        "Accuracy",
        "Over about 200 readings. Coverage should be near 90 %.",
        'SELECT "rolling_mae" AS "Error", "last_reading_mae" AS "Error of the last reading", '
        '"rolling_coverage" AS "Coverage" FROM "residual" '
        f"WHERE {GAS} {LATELY} GROUP BY {each} {NEWEST}",
        field("Coverage", unit="percentunit", thresholds=thresholds("orange", (0.8, "text")), **COLOURED),
        link,
    )
    share = chart(
        "Projected share of the limit",
        "For the period under way at each step.",
        [
            f'SELECT mean("projected") / mean("limit") FROM "outlook" WHERE {GAS} AND $timeFilter '
            f'GROUP BY time($__interval), {each}, "period" fill(null)'
        ],
        unit="percentunit",
        thresholds=thresholds("transparent", (1, "red")),
        custom={"thresholdsStyle": {"mode": "dashed"}},
    )
    share["targets"][0]["alias"] = "$tag_unit $tag_target $tag_period"
    everything = {"multi": True, "includeAll": True, "current": chosen("$__all")}
    return dashboard(
        "Fleet",
        ("now-24h", "now"),
        [variable("unit", UNITS, **everything), variable("gas", GASES, **everything), INTERVAL],
        (7, [alarms("Alarms", UNIT, link), heard]),
        (7, [statuses]),
        (9, [now, accuracy]),
        (9, [outlooks(f'{each}, "period"', link)]),
        (9, [share]),
    )


def files() -> dict[str, str]:
    boards = (operator(), model_health(), fleet())
    return {
        f"{each['uid'].removeprefix('softsensor-')}.json": json.dumps(each, indent=1) + "\n"
        for each in boards
    }


if __name__ == "__main__":
    for name, text in files().items():
        (FOLDER / name).write_text(text)
