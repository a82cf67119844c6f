// One gas over time, as SVG. A row is [time, value, lower, upper, whether the analyser was down].

import { svg } from "./dom.js";
import { DAY, HOUR, MINUTE, SECOND, number, when } from "./words.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [46, 8, 20, 22];
const TICKS = [
  ...[5, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 28].map((n) => n * DAY),
];
const FEWEST_STEPS = 20;
const FARTHEST_LIMIT = 3; // in ranges of the data; one further away would flatten the curves

// `pointer` is how far from the left edge the mouse or finger is, if it is on the chart.
export function chart(unit, gas, { span, width, height, pointer }) {
  const recent = (rows) => rows.filter(([time]) => time >= unit.newest - span);
  const [readings, estimates] = [recent(gas.readings), recent(gas.estimates)];
  const ahead = (gas.forecast?.points ?? []).map((p) => [Date.parse(p.time), p.value, p.lower, p.upper]);
  const forecast = ahead.length ? [...estimates.slice(-1), ...recent(ahead)] : [];
  const rows = [...readings, ...estimates, ...forecast];
  const values = rows.flatMap((row) => row.slice(1, 4)).filter((value) => value != null);
  const viewBox = `0 0 ${width} ${height}`; // so that it shrinks to fit paper
  const frame = (...parts) =>
    svg("svg.chart", { width, height, viewBox, role: "img", "aria-label": `${gas.label} over time` }, parts);
  if (!values.length) return frame(label("note", width / 2, height / 2, "No values in this span", "middle"));

  const times = [unit.newest - FEWEST_STEPS * unit.step, unit.newest, ...rows.map(([time]) => time)];
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const [low, high] = bounds(
    values,
    gas.limits.map(({ limit }) => limit),
  );
  const [right, floor] = [width - RIGHT, height - BOTTOM];
  const x = (time) => +(LEFT + ((time - start) / (end - start)) * (right - LEFT)).toFixed(1);
  const y = (value) => +(floor - ((value - low) / (high - low)) * (floor - TOP)).toFixed(1);
  const path = (some, column) => some.map((row) => `${x(row[0])},${y(row[column])}`).join(" ");
  const shade = (kind, from, to) =>
    svg(`rect.${kind}`, { x: x(from), y: TOP, width: x(to) - x(from), height: floor - TOP });
  const rule = (kind, x1, y1, x2, y2) => svg(`line.${kind}`, { x1, y1, x2, y2 });
  const band = (kind, some) =>
    svg(`path.band.${kind}`, {
      d: runs(some, 2, unit.step)
        .map((run) => `M${path(run, 2)} ${path(run.reverse(), 3)}z`)
        .join(""),
    });
  const curve = (kind, some, gap) =>
    svg(`path.curve.${kind}`, {
      d: runs(some, 1, gap)
        .map((run) => `M${path(run, 1)}h0`)
        .join(""),
    });

  const every = TICKS.find((tick) => (end - start) / tick < (right - LEFT) / 75) ?? TICKS.at(-1);
  const clock = (time) => when(time, unit.timezone, every < MINUTE ? "second" : "minute");
  const timeAxis = multiples(start + unit.utc_offset, end + unit.utc_offset, every).map((local) => {
    const time = local - unit.utc_offset;
    const text = local % DAY ? clock(time) : when(time, unit.timezone, "day");
    return [
      rule("grid", x(time), TOP, x(time), floor),
      x(time) < right - 14 && label("tick", x(time), height - 5, text, "middle"),
    ];
  });
  const valueAxis = multiples(low, high, roundStep((high - low) / (height / 55))).map((value) => [
    rule("grid", LEFT, y(value), right, y(value)),
    label("tick", LEFT - 6, y(value) + 4, `${+value.toPrecision(6)}`, "end"),
  ]);
  const limits = gas.limits.map(({ period, limit }, place) => {
    const [text, left] = [`${period} limit ${limit}`, LEFT + 6 + place * 110];
    if (limit < low || limit > high)
      return label("limit", left, TOP - 6, `${limit > high ? "↑" : "↓"} ${text}`);
    const line = rule(place ? "limit.longer" : "limit", LEFT, y(limit), right, y(limit));
    return [line, label("limit", left, y(limit) + (limit < gas.limits[0].limit ? 13 : -5), text)];
  });
  const outages = runs(
    estimates.filter((row) => row[4]),
    0,
    unit.step,
  );
  const dotted = (gas.spacing / (end - start)) * (right - LEFT) >= 3.5;

  function readout() {
    const distance = (row) => Math.abs(x(row[0]) - pointer);
    const [time] = rows.reduce((best, row) => (distance(row) < distance(best) ? row : best));
    const parts = Object.entries({ reading: readings, estimate: estimates, forecast: ahead }).flatMap(
      ([name, some]) => some.filter((row) => row[0] === time).map((row) => `${name} ${number(row[1])}`),
    );
    const text = [clock(time), ...parts].join("  ·  ");
    return [rule("now", x(time), TOP, x(time), floor), label("readout", right, TOP - 6, text, "end")];
  }

  return frame(
    shade("future", unit.newest, end),
    outages.map((run) => shade("outage", Math.max(run[0][0] - unit.step, start), run.at(-1)[0])),
    timeAxis,
    valueAxis,
    band("estimate", estimates),
    band("forecast", forecast),
    rule("now", x(unit.newest), TOP, x(unit.newest), floor),
    curve("estimate", estimates, unit.step),
    curve("forecast", forecast, unit.step),
    curve(dotted ? "reading.faint" : "reading", readings, 1.5 * gas.spacing),
    dotted && svg("path.dots", { d: readings.map((row) => `M${path([row], 1)}h0`).join("") }),
    limits,
    pointer == null ? label("tick", x(unit.newest), TOP - 6, clock(unit.newest), "end") : readout(),
  );
}

const label = (kind, x, y, text, anchor = "start") =>
  svg(`text.${kind}`, { x, y, "text-anchor": anchor }, text);

// Stretches without a hole, as no line may bridge one.
function runs(rows, column, gap) {
  const found = [];
  for (const row of rows.filter((each) => each[column] != null)) {
    if (row[0] - found.at(-1)?.at(-1)[0] <= gap) found.at(-1).push(row);
    else found.push([row]);
  }
  return found;
}

function bounds(values, limits) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const range = Math.max(most - least, Math.abs(most) / 20) || 1;
  const near = limits.filter((limit) => Math.max(least - limit, limit - most) <= FARTHEST_LIMIT * range);
  const [low, high] = [Math.min(least, ...near), Math.max(most, ...near)];
  const margin = Math.max(high - low, range) / 10;
  return [least >= 0 ? Math.max(low - margin, 0) : low - margin, high + margin];
}

function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power * 1.3 >= rough);
}

function multiples(from, to, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, place) => (first + place) * step);
}
