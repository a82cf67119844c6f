// One gas's card: its figures, its chart, its limits, and how far its numbers can be relied on.

import { chart } from "./chart.js";
import { html } from "./dom.js";
import { allLimits, endedPeriods, outlookCard } from "./limits.js";
import { CONDITIONS, chip, count, duration, number, percent, when } from "./words.js";

const MODELLED = { estimate: "Estimate", band: "90 % band", forecast: "Forecast", outage: "Analyser down" };
const [PADDING, OUTLOOKS, NARROW] = [34, 324, 1100]; // pixels, as in page.css
const REGIMES = {
  persistent: "a rise or fall tends to go on. Random scatter gives about 0.5",
  random: "the readings cannot be told from random scatter, which gives about 0.5",
  anti_persistent: "a rise or fall tends to turn back at once. Random scatter gives about 0.5",
};

export function gasCard(unit, gas, view) {
  // A sound estimate gets no green, which beside a gas would read as "within its limit".
  const chips = unit.stale ? [["Not current", "idle"]] : gas.conditions.map((each) => CONDITIONS[each]);
  const limits = allLimits(gas);
  const shown = {
    reading: "Reading",
    ...(unit.model && MODELLED),
    ...(gas.limits.length && { limit: "Limit" }),
  };
  const width = view.room - PADDING - (limits.length && innerWidth > NARROW ? OUTLOOKS : 0);
  const height = width < 500 ? 210 : unit.gases.length > 1 ? 230 : 290;
  return html(
    "section.card.gas",
    { "data-gas": gas.name },
    html(
      "div.head",
      html("h2", gas.label),
      html("span.note", gas.uom),
      chips.map(chip),
      html("span.note", gas.flag && !unit.stale && `Readings do not count while ${gas.flag}.`),
    ),
    html(
      limits.length ? "div.trend" : "div.trend.wide",
      html("div.figures", figures(unit, gas)),
      chart(unit, gas, { ...view, width, height }),
      html(
        "div.legend",
        Object.entries(shown).map(([kind, text]) => html(`span.${kind}`, text)),
      ),
    ),
    limits.length &&
      html(
        "div.outlooks",
        limits.map((limit) => outlookCard(unit, gas, limit)),
      ),
    html(
      "div.history",
      Object.entries(gas.periods).map(([period, ended]) => endedPeriods(unit, gas, period, ended)),
    ),
    html("div.note.trust", html("p", accuracy(gas)), shadow(unit, gas), html("p.hurst", hurst(gas))),
  );
}

const range = ({ lower, upper }, scale) =>
  lower != null && `${number(lower, scale)} to ${number(upper, scale)}`;

// With its day, unless that is the unit's present one.
function stamp({ newest, timezone }, time) {
  const day = when(time, timezone, "day");
  return `${day === when(newest, timezone, "day") ? "" : `${day} `}${when(time, timezone, "second")}`;
}

function figures(unit, { readings, reading, estimate, forecast, rates }) {
  const figure = (kind, name, value, note) =>
    html(`div.${kind}`, html("small", name), html("b", number(value)), html("small", note));
  const [time, last] = readings.at(-1) ?? [];
  const point = forecast?.points.at(-1);
  const old = reading == null ? ".old" : "";
  return [
    estimate && figure("estimate", "Estimate", estimate.value, range(estimate, estimate.value)),
    figure(`reading${old}`, "Last reading", last, time && `for ${stamp(unit, time)}`),
    point &&
      figure("forecast", `In ${duration(point.lead * unit.step)}`, point.value, range(point, point.value)),
    ...Object.entries(rates).map(([uom, rate]) => figure("rate", "Last hour", rate, uom)),
  ];
}

function accuracy({ accuracy, limits, windows }) {
  const parts = [
    !limits.length && !windows.length && "No limit is set.",
    accuracy && `The estimate has been off by ${number(accuracy.error)} on average,`,
    accuracy && `and the last reading by ${number(accuracy.last_reading_error)}.`,
    accuracy && `${percent(accuracy.coverage)} of readings were in the band.`,
  ];
  return parts.filter(Boolean).join(" ");
}

function shadow(unit, gas) {
  if (!Object.hasOwn(unit.shadow?.scores ?? {}, gas.name)) return null;
  const { readings, candidate, incumbent } = unit.shadow.scores[gas.name];
  return html(
    "p.shadow",
    `On the last ${count(readings, "reading")}, the candidate has been off by ${number(candidate.error)} ` +
      `and this model by ${number(incumbent.error)}. ` +
      `Their bands held ${percent(candidate.coverage)} and ${percent(incumbent.coverage)}.`,
  );
}

function hurst({ hurst: { newest, readings, window }, spacing }) {
  if (newest?.value > 1)
    return (
      `Hurst ${newest.value.toFixed(2)}: the level itself is drifting. ` +
      "Random scatter gives about 0.5, and a drift or a slow swing can give over 1."
    );
  if (newest?.value != null) return `Hurst ${newest.value.toFixed(2)}: ${REGIMES[newest.regime]}.`;
  const none = "No Hurst value, which tells whether a rise tends to go on:";
  if (readings < window)
    return (
      `${none} it needs ${window} readings without a long gap, and has ${readings}. ` +
      `That takes another ${duration((window - readings) * spacing)} or more.`
    );
  return newest ? `${none} the readings have not moved.` : `${none} no reading has come lately.`;
}
