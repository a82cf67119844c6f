// A gas against its limits: the period under way, the level to hold, and the periods that have ended.

import { html, svg } from "./dom.js";
import { amount, chip, number, percent, when } from "./words.js";

// The one under way, and those that have ended.
const PERIODS = {
  "10m": ["These 10 minutes", "Recent 10-minute means"],
  "30m": ["This half-hour", "Recent half-hours"],
  "1h": ["This hour", "Recent hours"],
  "24h": ["Today", "Recent days"],
};
const VERDICTS = {
  lost: ["Over limit", "bad"],
  heading: ["Heading over", "warn"],
  warned: ["Near limit", "warn"],
  near: ["Near limit", "idle"],
  within: ["Within limit", "good"],
};
const ENDED = { over: "bad", under: "good", "not valid": "warn", "not measured": "warn" };

export const atRisk = ({ verdict }) => ["lost", "heading", "warned"].includes(verdict);

// Rolling limits and caps have a title, and a unit of their own.
export const allLimits = ({ limits, windows }) => [...limits, ...windows];
const isCap = (period) => period === "year_mass";

export const limitChips = (gas) => [
  ...allLimits(gas).filter(atRisk).map(({ verdict }) => VERDICTS[verdict]),
  ...allLimits(gas)
    .filter((each) => each.exceeded && each.verdict !== "lost")
    .map(() => ["Was over limit", "bad"]),
];

// From the newest outlook, as the level moves with every step.
export function instruction({ timezone }, gas, { period, limit, outlook, verdict, title, uom = gas.uom }) {
  const end = /^(24h$|\d+d)/.test(period) ? "midnight" : when(outlook.period_end, timezone, "minute");
  const allowed = amount(number(outlook.allowed), uom);
  if (verdict !== "lost" && outlook.allowed != null)
    return isCap(period)
      ? `${gas.label} may emit ${allowed} more this year.`
      : `Hold ${gas.label} below ${allowed} until ${end}.`;
  return title
    ? `${gas.label} cannot stay within its ${title} of ${amount(limit, uom)}.`
    : `${gas.label} will end ${PERIODS[period][0].toLowerCase()} over its limit of ${amount(limit, uom)}.`;
}

export function exceedances({ timezone }, gas, { period, title, uom, last }) {
  if (title) return last?.exceeded && `It last ended at ${amount(number(last.value), uom)}.`;
  const over = gas.periods[period].filter(({ verdict }) => verdict === "over");
  const means = over.map(({ start, end, mean }) => {
    const span = period === "24h" ? when(start, timezone, "day") : between(start, end, timezone);
    return `${span} (${amount(number(mean.value), gas.uom)})`;
  });
  return over.length && `Ended over the limit: ${means.join(", ")}.`;
}

const between = (start, end, zone) => `${when(start, zone, "minute")}–${when(end, zone, "minute")}`;

export function outlookCard(unit, gas, { period, limit, outlook, verdict, title, last, uom = gas.uom }) {
  const heading = title ? title[0].toUpperCase() + title.slice(1) : PERIODS[period][0];
  const fact = (name, value) => value && [html("dt", name), html("dd", value)];
  const soFar = fact(title ? "So far" : "Readings so far", number(outlook?.so_far));
  const caveat = last?.reason && html("p.note", `Not valid: ${last.reason}.`);
  if (!VERDICTS[verdict]) {
    const why = verdict === "off" ? "The unit is off." : "No outlook at present.";
    const note = `${why} The limit is ${amount(limit, uom)}.`;
    return html("div.outlook", html("h3", heading), html("p.note", note), title && html("dl", soFar), caveat);
  }
  const span = title ? uom : period !== "24h" && between(outlook.period_start, outlook.period_end, unit.timezone);
  const rest = isCap(period) ? "Left of the cap" : "The rest may average";
  return html(
    `div.outlook.${VERDICTS[verdict][1]}`,
    html("h3", heading, html("span.note", span), chip(VERDICTS[verdict])),
    html("p", html("b", number(outlook.projected)), ` projected ${isCap(period) ? "total" : "mean"}, limit ${limit}`),
    gauge(outlook, limit),
    html(
      "dl",
      soFar,
      fact(rest, outlook.allowed != null && verdict !== "lost" && number(outlook.allowed)),
      fact("Chance of exceeding", outlook.probability != null && percent(outlook.probability)),
    ),
    caveat,
  );
}

// The projection and its interval, on a scale from 0 to a quarter over the limit.
function gauge({ projected, lower, upper }, limit) {
  const at = (value) => `${Math.min(Math.max((80 * value) / limit || 0, 0), 100)}%`;
  return svg(
    "svg.gauge",
    { "aria-hidden": true },
    svg("rect.track", { y: 4, width: "100%", height: 8, rx: 2 }),
    svg("rect.level", { y: 4, width: at(projected), height: 8, rx: 2 }),
    lower != null && svg("line.spread", { x1: at(lower), x2: at(upper), y1: 8, y2: 8 }),
    svg("line.limit", { x1: "80%", x2: "80%", y1: 0, y2: 16 }),
  );
}

export function endedPeriods({ timezone }, gas, period, ended) {
  const limit = gas.limits.find((each) => each.period === period)?.limit;
  const cell = ({ start, end, verdict, mean }) =>
    html(
      `li.${ENDED[verdict] ?? "idle"}`,
      { title: mean?.reason ?? "" },
      html("small", period === "24h" ? when(start, timezone, "day") : between(start, end, timezone)),
      html("b", number(mean?.value)),
      html("span", verdict === "over" && !mean.valid ? "over, not valid" : verdict),
      mean?.raw != null && html("small", `raw ${number(mean.raw)}`),
      !mean?.valid && mean?.estimated_share > 0 && html("small", `estimate ${number(mean.filled)}`),
    );
  const note = [gas.uom && `means in ${gas.uom}`, limit != null && `limit ${limit}`].filter(Boolean);
  return (
    ended.length &&
    html(
      "div.ended",
      { "data-period": period },
      html("h3", PERIODS[period][1], html("span.note", note.join(", "))),
      html("ol", ended.map(cell)),
    )
  );
}
