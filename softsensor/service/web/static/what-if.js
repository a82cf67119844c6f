// Asks the daemon what other settings of the controls would do, and shows each gas's course and outlook.

import { chart } from "./chart.js";
import { byId, fill, html } from "./dom.js";
import { SECOND, amount, chip, duration, number, when } from "./words.js";

const PATIENCE = 5 * SECOND;
const [GAP, NARROWEST] = [24, 380]; // pixels, as in what-if.css

let shown, asked;

export function showWhatIf(unit) {
  byId("what-if").hidden = !unit?.controls.length;
  if (unit?.name !== shown?.name) {
    asked = null;
    fill("what-if-form");
    fill("what-if-answer");
  }
  shown = unit;
  if (unit?.controls.length) fill("what-if-form", unit.controls.map(field), html("button", "Work it out"));
}

const field = ({ name, label, uom, value, covered: [low, high] }) =>
  html(
    "label",
    label,
    html("input", { name, type: "number", step: "any", placeholder: `now ${amount(number(value), uom)}` }),
    html("small", `known from ${number(low)} to ${number(high)}`),
  );

async function ask(event) {
  event.preventDefault();
  const unit = shown;
  const settings = [...new FormData(event.target)].filter(([, value]) => value !== "");
  if (!settings.length) return fill("what-if-answer", html("p.note", "Give a value for at least one control."));
  const query = new URLSearchParams([["unit", unit.name], ...settings.map(([name, value]) => [`set.${name}`, value])]);
  const request = (asked = fetch(`what-if?${query}`, { signal: AbortSignal.timeout(PATIENCE) }));
  const reply = await request.then((each) => (each.ok ? each.json() : each.text())).catch(() => "The daemon did not answer.");
  if (request !== asked) return;
  if (typeof reply === "string") return fill("what-if-answer", html("p.alarm.warn", reply));
  const gases = unit.gases.filter(({ name }) => reply[name]);
  const room = byId("what-if-answer").clientWidth;
  const columns = Math.max(Math.min(Math.floor((room + GAP) / (NARROWEST + GAP)), gases.length), 1);
  const width = Math.floor((room + GAP) / columns - GAP);
  fill(
    "what-if-answer",
    html("p.note", `If set at ${when(unit.newest, unit.timezone, "second")} and held, with 90 % intervals:`),
    gases.map((gas) => effect(unit, gas, reply[gas.name], width)),
  );
}

const interval = ({ lower, upper }, scale) => lower != null && ` (${number(lower, scale)} to ${number(upper, scale)})`;

function effect(unit, gas, { verdict, direction, reason, course, forecast, outlooks }, width) {
  const way = direction > 0 ? "rises" : "falls";
  if (verdict !== "measured") {
    const words = direction ? `${gas.label} ${way}, by an amount that is not known.` : `What ${gas.label} does is not known.`;
    return html("div.effect", html("h3", words), html("p.note", reason));
  }
  const end = course.at(-1);
  const settled = course.findLast(({ value }) => Math.abs(value - end.value) > 0.05 * Math.abs(end.value));
  const [lower, upper] = [end.lower, end.upper].map((each) => direction * each).sort((a, b) => a - b);
  const period = (each) =>
    html(
      "p",
      `The ${each.period} mean: `,
      html("b", number(each.projected)),
      interval(each, each.projected),
      ` instead of ${number(each.before)}`,
      chip(each.projected > each.limit ? [`over ${each.limit}`, "bad"] : [`within ${each.limit}`, "good"]),
    );
  const view = { span: 2 * forecast.length * unit.step, width, height: 190 };
  return html(
    "div.effect",
    html("h3", direction ? `${gas.label} ${way} by ${amount(number(Math.abs(end.value)), gas.uom)}` : `${gas.label} stays`,
      direction && [interval({ lower, upper }, end.value), ` in about ${duration(settled.seconds * SECOND)}`]),
    outlooks.map(period),
    forecast.length && chart(unit, { ...gas, forecast: { points: forecast } }, view),
  );
}

byId("what-if-form").onsubmit = ask;
