// Asks the daemon for its state again and again, and says so plainly when it does not answer.

import { byId, fill, html } from "./dom.js";
import { condition, showUnit, tile } from "./unit.js";
import { SECOND, count, duration, when } from "./words.js";

const [PAUSE, REPLAY_PAUSE, PATIENCE] = [2 * SECOND, SECOND / 2, 5 * SECOND];
const FEW_UNITS = 6;
const BACKLOG = 1000; // records

const view = {};
let state, answeredAt, lost, timer, newestRequest;

const chosen = () => new URLSearchParams(location.hash.slice(1)).get("unit") ?? "";

async function poll() {
  clearTimeout(timer);
  if (document.hidden) return;
  const query = new URLSearchParams({ unit: chosen(), tags: byId("tag-filter").value });
  const request = (newestRequest = fetch(`live?${query}`, { signal: AbortSignal.timeout(PATIENCE) }));
  const answer = await request.then((reply) => (reply.ok ? reply.json() : null)).catch(() => null);
  if (request !== newestRequest) return;
  timer = setTimeout(poll, answer?.replay ? REPLAY_PAUSE : PAUSE);
  lost = !answer;
  const moved = answer?.unit?.name !== state?.unit?.name;
  if (answer) [state, answeredAt] = [answer, Date.now()];
  show();
  if (answer && moved) document.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

function show() {
  document.body.classList.toggle("lost", lost);
  showLinks();
  const alarms = state?.units.reduce((sum, unit) => sum + unit.alarms.length, 0);
  const news = lost ? "No connection" : alarms && count(alarms, "alarm");
  document.title = [news, state?.title, "softsensor"].filter(Boolean).join(" · ");
  if (!state) return;
  fill("title", state.title, state.replay && html("span.chip.idle", "Replay, not live data"));
  showUnits();
  byId("tags").hidden = !state.unit;
  if (state.unit) showUnit(state.unit, { ...view, room: byId("unit").clientWidth });
  else
    fill(
      "unit",
      html("p.alarm.warn", `This daemon runs no unit named “${chosen()}”. Choose one from the list.`),
    );
}

function showLinks() {
  const chip = (tone, text) => html(`span.chip.${tone}`, text);
  if (lost) {
    const since =
      state &&
      ` What you see is from ${when(answeredAt, undefined, "second")}, ${duration(Date.now() - answeredAt)} ago.`;
    fill("links", chip("bad", "Daemon lost"));
    return fill(
      "banners",
      html("p.banner", html("b", "No connection to the daemon."), since, " Trying again."),
    );
  }
  const { broker, influxdb, outbox } = state;
  fill(
    "links",
    chip("good", "Daemon"),
    broker.ok ? chip("good", "Broker") : chip("bad", "Broker down"),
    influxdb && (influxdb.ok ? chip("good", "InfluxDB") : chip("bad", "InfluxDB down")),
    chip(
      outbox && (outbox > BACKLOG || !broker.ok || influxdb?.ok === false) ? "warn" : "good",
      `Outbox ${outbox.toLocaleString("en")}`,
    ),
  );
  fill(
    "banners",
    !broker.ok && html("p.banner", html("b", "No samples come from the broker: "), broker.state),
    influxdb?.ok === false &&
      html(
        "p.banner.mild",
        html("b", "InfluxDB takes no records, so they wait in the outbox: "),
        influxdb.state,
      ),
  );
}

function showUnits() {
  const troubled = state.units.filter((unit) => ["warn", "bad"].includes(condition(unit)[1]));
  const wanted = byId("unit-filter").value.toLowerCase();
  const units = (byId("troubled").checked ? troubled : state.units).filter(({ name }) =>
    name.toLowerCase().includes(wanted),
  );
  byId("sieve").hidden = state.units.length <= FEW_UNITS && units.length === state.units.length;
  fill("troubled-count", `Needing attention: ${troubled.length} of ${state.units.length}`);
  fill(
    "units",
    units.map((unit) => tile(unit, state.unit?.name)),
    !units.length && html("p.note", "No unit matches."),
  );
}

function point(event) {
  const chart = event.type === "pointermove" && event.target.closest(".chart");
  if (!chart && !view.pointer) return;
  view.pointer = chart && {
    gas: chart.closest(".gas").dataset.gas,
    x: event.clientX - chart.getBoundingClientRect().left,
  };
  show();
}

function chooseSpan({ target }) {
  if (!target.dataset.span) return;
  view.span = +target.dataset.span;
  show();
}

function switchTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const root = document.documentElement;
  localStorage.theme = root.style.colorScheme = root.style.colorScheme ? "" : dark ? "light" : "dark";
}

const redraw = () => state && show();
byId("unit").onpointermove = byId("unit").onpointerleave = point;
byId("unit").onclick = chooseSpan;
byId("theme").onclick = switchTheme;
byId("sieve").oninput = onresize = redraw;
byId("tag-filter").oninput = onhashchange = document.onvisibilitychange = poll;
poll();
document.documentElement.style.colorScheme = localStorage.theme ?? "";
