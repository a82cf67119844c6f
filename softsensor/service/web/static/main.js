// Asks the daemon for its state again and again, and says so plainly when it does not answer.

import { choose, chosen } from "./address.js";
import { byId, fill, html } from "./dom.js";
import { states, tile } from "./tiles.js";
import { showUnit } from "./unit.js";
import { showWhatIf } from "./what-if.js";
import { showWhy } from "./why.js";
import { SECOND, chip, count, duration, when } from "./words.js";

const [PAUSE, REPLAY_PAUSE, PATIENCE] = [2 * SECOND, SECOND / 2, 5 * SECOND];
const FEW_UNITS = 6;
const BACKLOG = 1000; // records

let state, answeredAt, lost, timer, newestRequest, pointer;

async function poll() {
  clearTimeout(timer);
  if (document.hidden) return;
  const query = new URLSearchParams({ unit: chosen("unit"), tags: chosen("tags") });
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
  showWhy(state.unit);
  byId("tags").hidden = !state.unit;
  showWhatIf(state.unit);
  if (state.unit) showUnit(state.unit, { pointer, span: +chosen("span"), room: byId("unit").clientWidth });
  else
    fill(
      "unit",
      html("p.alarm.warn", `This daemon runs no unit named “${chosen("unit")}”. Choose one from the list.`),
    );
}

function showLinks() {
  if (lost) {
    const zone = (state?.unit ?? state?.units[0])?.timezone;
    const since =
      state &&
      ` It last answered ${duration(Date.now() - answeredAt)} ago, at ${when(answeredAt, zone, "second")} ${zone}.`;
    fill("links", chip(["Daemon lost", "bad"]));
    return fill(
      "banners",
      html("p.banner", html("b", "No connection to the daemon."), since, " Nothing below is current."),
    );
  }
  const { broker, influxdb, outbox } = state;
  fill(
    "links",
    chip(["Daemon", "good"]),
    chip(broker.ok ? ["Broker", "good"] : ["Broker down", "bad"]),
    influxdb && chip(influxdb.ok ? ["InfluxDB", "good"] : ["InfluxDB down", "bad"]),
    chip([
      `Outbox ${outbox.toLocaleString("en")}`,
      outbox && (outbox > BACKLOG || !broker.ok || influxdb?.ok === false) ? "warn" : "good",
    ]),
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
  const troubled = state.units.filter((unit) => ["warn", "bad"].includes(states(unit)[0][1]));
  const wanted = chosen("find").trim().toLowerCase();
  const units = (chosen("troubled") ? troubled : state.units).filter(({ name }) =>
    name.toLowerCase().includes(wanted),
  );
  byId("sieve").hidden = state.units.length <= FEW_UNITS && !chosen("find") && !chosen("troubled");
  fill("troubled-count", `Needing attention: ${troubled.length} of ${state.units.length}`);
  fill(
    "units",
    units.map((unit) => tile(unit, state.unit?.name)),
    !units.length && html("p.note", "No unit matches."),
  );
}

// A finger leaves as soon as it has tapped, so its values stay until the next tap.
function point({ type, pointerType, target, clientX }) {
  if (type === "pointerleave" && pointerType !== "mouse") return;
  const chart = type !== "pointerleave" && target.closest(".chart");
  if (!chart && !pointer) return;
  pointer = chart && { gas: chart.closest(".gas").dataset.gas, x: clientX - chart.getBoundingClientRect().left };
  show();
}

function chooseSpan({ target }) {
  if (!target.dataset.span) return;
  choose({ span: target.dataset.span });
  show();
}

function sieve() {
  choose({ find: byId("unit-filter").value, troubled: byId("troubled").checked && "yes" });
  redraw();
}

function searchTags() {
  choose({ tags: byId("tag-filter").value });
  poll();
}

function followAddress() {
  byId("tag-filter").value = chosen("tags");
  byId("unit-filter").value = chosen("find");
  byId("troubled").checked = chosen("troubled");
  pointer = null;
  poll();
}

function switchTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const root = document.documentElement;
  localStorage.theme = root.style.colorScheme = root.style.colorScheme ? "" : dark ? "light" : "dark";
}

const redraw = () => state && show();
byId("unit").onpointerdown = byId("unit").onpointermove = byId("unit").onpointerleave = point;
byId("unit").onclick = chooseSpan;
byId("theme").onclick = switchTheme;
byId("sieve").oninput = sieve;
byId("tag-filter").oninput = searchTags;
onresize = redraw;
onhashchange = followAddress;
document.onvisibilitychange = poll;
document.addEventListener("handled", poll);
followAddress();
document.documentElement.style.colorScheme = localStorage.theme ?? "";
