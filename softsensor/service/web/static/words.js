// Numbers, times and states as a person reads them.

import { html } from "./dom.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

// What may hold of a gas: its words, and its colour.
export const CONDITIONS = {
  warming_up: ["Warming up", "idle"],
  off: ["Unit off", "idle"],
  inputs_missing: ["Inputs missing", "bad"],
  inputs_degraded: ["Inputs degraded", "warn"],
  out_of_range: ["Outside training range", "warn"],
  no_estimate: ["No estimate", "warn"],
  analyser_down: ["Analyser down", "warn"],
  reading_old: ["No recent reading", "idle"],
  flagged: ["Reading not valid", "idle"],
  overdue: ["Reading overdue", "idle"],
};

export const chip = ([text, tone]) => html(`span.chip.${tone}`, text);

export const SEVERITIES = { critical: ["Critical", "bad"], warning: ["Warning", "warn"], info: ["Info", "idle"] };

// To three or four digits of `scale`.
export function number(value, scale = value) {
  if (value == null) return "–";
  const size = Math.abs(scale);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  const decimals = size >= 1000 || size === 0 ? 0 : size >= 10 ? 1 : 2 - Math.floor(Math.log10(size));
  return value.toFixed(decimals);
}

export const amount = (value, uom) => (uom ? `${value} ${uom}` : `${value}`);
export const percent = (share) => `${Math.round(100 * share)} %`;
export const count = (total, noun) => `${total.toLocaleString("en")} ${noun}${total === 1 ? "" : "s"}`;

export function duration(length) {
  if (length >= 2 * DAY) return `${Math.round(length / DAY)} d`;
  if (length >= 2 * HOUR || length === HOUR) return `${Math.round(length / HOUR)} h`;
  if (length >= 2 * MINUTE || length === MINUTE) return `${Math.round(length / MINUTE)} min`;
  return `${Math.round(length / SECOND)} s`;
}

const PARTS = {
  day: { day: "numeric", month: "short" },
  minute: { timeStyle: "short" },
  second: { timeStyle: "medium" },
  full: { dateStyle: "medium", timeStyle: "medium" },
};
const formats = {};

export function when(time, timeZone, parts) {
  formats[timeZone + parts] ??= new Intl.DateTimeFormat("en-GB", { timeZone, ...PARTS[parts] });
  return formats[timeZone + parts].format(new Date(time));
}
