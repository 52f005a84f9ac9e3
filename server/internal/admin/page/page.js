// Polls the worker, and fills in the page. What the worker sends is only ever set as text.

import { drawHistory, drawPartitions, total } from "./charts.js";
import * as format from "./format.js";

const POLL_MILLISECONDS = 1000;
const TIMEOUT_MILLISECONDS = 15000;
const HISTORY_MILLISECONDS = 5 * 60000;
// A spill or a sort is counted when it ends, so rates are evened out as the worker's own are.
const RATE_SAMPLES = 5;
// Measuring partitions reads spill files, so it gets a small share of the worker's time.
const SURVEY_MILLISECONDS = 3000;
const SURVEY_PAUSES = 20;
// Spark's own test for a skewed partition is five times the median.
const SKEW_FACTOR = 5;

const TROUBLE = {
  draining: "The worker takes no more pushes. It is spilling everything, and will then stop.",
  full: "The worker is short of memory and cannot spill, so writers pass it by. Its log has the errors.",
  duplicate: "Another worker with the same host name and address uses the same shared storage.",
};

const series = (style, title, help, value) => ({ style, title, help, value });
const state = (key, title, help) => series(key, title, help, (sample) => sample.memory_bytes[key]);
const THROUGHPUT = [
  series("push", "Push", "Stored and acknowledged", (sample) => sample.push_bytes_per_second),
  series("fetch", "Fetch", "Sent to readers", (sample) => sample.fetch_bytes_per_second),
  series("sort", "Sort", "Keyed records sorted, uncompressed", (sample) => sample.sort_bytes_per_second),
  series("spill", "Spill", "Written to spill files", (sample) => sample.spill_bytes_per_second),
];
const MEMORY = [
  state("sorted", "Sorted", "Sorted runs"),
  state("sealed", "Sealed", "Takes no more pushes, and is not sorted"),
  state("open", "Open", "Takes pushes"),
  state("live", "Live", "Live streams"),
  state("spilling", "Spilling", "On its way to a file"),
  state("cached", "Cache", "Pages of spill files, given up on demand"),
];
const BACKLOG = [
  series("sort", "To sort", "Keyed records that no sorter has taken yet", (sample) => sample.sort_backlog_bytes),
  series("spill", "To spill", "Memory that must go to files before spilling stops", (sample) => sample.spill_backlog_bytes),
];

const find = (selector) => document.querySelector(selector);
const ticket = new URLSearchParams(location.search).get("ticket");

let report = null;
let samples = [];
// The application and shuffle that are shown, and what is known of the shuffle's partitions.
let chosen = {};
let survey = { key: null };

class Refusal extends Error {}

// Returns null for what the worker no longer has.
async function get(path, parameters = {}) {
  const query = new URLSearchParams(ticket ? { ...parameters, ticket } : parameters);
  const response = await fetch(`${path}?${query}`, { signal: AbortSignal.timeout(TIMEOUT_MILLISECONDS) });
  if (response.status === 401 || response.status === 403) {
    throw new Refusal();
  }
  if (!response.ok && response.status !== 404) {
    throw new Error(response.statusText);
  }
  return response.ok ? response.json() : null;
}

// Leaves equal text alone, so that it can be selected and copied.
function setText(element, text) {
  if (element.textContent !== text) {
    element.textContent = text;
  }
}

function showNotice(text) {
  find("#notice").hidden = !text;
  setText(find("#notice"), text ?? "");
}

function showState(text) {
  find("#state").hidden = false;
  find("#state").classList.toggle("ready", text === "ready");
  setText(find("#state"), text);
}

function showTile(id, figure, detail) {
  const [first, second] = find(id).querySelectorAll("dd");
  setText(first, figure);
  setText(second, detail);
}

function showWorker() {
  const { now } = report;
  const capacity = Object.values(now.memory_bytes).reduce((sum, part) => sum + part);
  const held = capacity - now.memory_bytes.free - now.memory_bytes.cached;
  const uptime = format.duration(now.unix_milliseconds - Date.parse(report.started));
  document.title = `${report.host} · Shuttle`;
  setText(find("#worker"), `${report.host} · ${report.addresses.join(", ")}`);
  setText(find("#about"), `version ${report.version} · up ${uptime} · ${format.count(report.connections, "connection")}`);
  showState(report.state);
  showNotice(TROUBLE[report.state]);
  showTile("#push", format.rate(now.push_bytes_per_second), `${format.bytes(report.pushed_bytes)} in all`);
  showTile("#fetch", format.rate(now.fetch_bytes_per_second), `${format.bytes(report.fetched_bytes)} in all`);
  showTile("#held", format.bytes(held), `${Math.round((100 * held) / capacity)}% of ${format.bytes(capacity)}`);
  showTile("#files", format.bytes(report.spill_file_bytes), `in ${format.count(report.spill_files, "file")}`);
  showTile("#counts", report.application_count.toLocaleString("en"), `with ${format.count(report.shuffle_count, "shuffle")}`);

  const drawn = samples.length > 0 ? samples : [now];
  drawHistory(find("#throughput"), drawn, now, { series: THROUGHPUT, label: format.rate, meanOf: RATE_SAMPLES });
  drawHistory(find("#memory"), drawn, now, { series: MEMORY, label: format.bytes, top: capacity });
  drawHistory(find("#backlog"), drawn, now, { series: BACKLOG, label: format.bytes });
}

// Keeps the rows that are there, so that a click or the focus outlasts an update.
function showRows(section, rows, chosenKey, choose) {
  const body = section.querySelector("tbody");
  const headings = section.querySelectorAll("th");
  const keys = new Set(rows.map(({ key }) => key));
  [...body.rows].filter((row) => !keys.has(row.dataset.key)).forEach((row) => row.remove());
  const known = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  rows.forEach(({ key, cells }, at) => {
    const row = known.get(key) ?? document.createElement("tr");
    if (!known.has(key)) {
      row.dataset.key = key;
      row.tabIndex = 0;
      row.onclick = () => choose(key);
      row.onkeydown = (event) => event.key === "Enter" && choose(key);
      headings.forEach((heading) => (row.insertCell().className = heading.className));
    }
    cells.forEach((text, column) => setText(row.cells[column], text));
    row.title = cells[0];
    row.setAttribute("aria-current", key === chosenKey);
    if (body.rows[at] !== row) {
      body.insertBefore(row, body.rows[at]);
    }
  });
  section.querySelector(".empty").hidden = rows.length > 0;
}

function choose(choice) {
  chosen = choice;
  showContents();
}

function showContents() {
  // The worker lists the largest first.
  const application = report.applications.find(({ id }) => id === chosen.application) ?? report.applications[0];
  const shuffles = application?.shuffles ?? [];
  const shuffle = shuffles.find(({ number }) => number === chosen.shuffle) ?? shuffles[0];
  if (shuffle || chosen.application) {
    chosen = { application: application?.id, shuffle: shuffle?.number };
  }
  const sizes = (size) => [format.bytes(size.memory_bytes), format.bytes(size.spilled_bytes)];
  const share = (shown, all) => (shown < all ? `the largest ${shown} of ${all}` : "");
  const owner = application ? `of “${format.name(application.name)}”` : "";

  const applicationRows = report.applications
    .toSorted((a, b) => a.name.localeCompare(b.name) || a.id.localeCompare(b.id))
    .map((each) => ({ key: each.id, cells: [format.name(each.name), each.id.slice(0, 8), `${each.shuffle_count}`, ...sizes(each)] }));
  showRows(find("#applications"), applicationRows, application?.id, (id) => choose({ application: id }));
  setText(find("#applications h2 span"), share(report.applications.length, report.application_count));

  const shuffleRows = shuffles
    .toSorted((a, b) => Number(BigInt(a.number) - BigInt(b.number)))
    .map((each) => ({ key: each.number, cells: [each.number, ...sizes(each)] }));
  showRows(find("#shuffles"), shuffleRows, shuffle?.number, (number) => choose({ ...chosen, shuffle: number }));
  setText(find("#shuffles h2 span"), `${share(shuffles.length, application?.shuffle_count)} ${owner}`);

  find("#partitions").hidden = !shuffle;
  if (shuffle) {
    setText(find("#partitions h2 span"), `in shuffle ${shuffle.number} ${owner}`);
    surveyIfDue();
  }
}

async function surveyIfDue() {
  const key = `${chosen.application}/${chosen.shuffle}`;
  if (survey.key !== key) {
    survey = { key, due: 0, summary: "Measuring…" };
    showPartitions();
  }
  const current = survey;
  const started = performance.now();
  if (started < current.due) {
    return;
  }
  current.due = Infinity;
  try {
    current.partitions = await get(`api/partitions/${key}`);
    current.summary = "The shuffle has no data here.";
  } catch {
    current.summary = "The worker could not measure the partitions in time.";
  }
  current.due = performance.now() + Math.max(SURVEY_MILLISECONDS, SURVEY_PAUSES * (performance.now() - started));
  showPartitions();
}

function showPartitions() {
  const { partitions } = survey;
  if (!partitions?.count) {
    find("#skew").hidden = true;
    find("#partitions svg").replaceChildren();
    setText(find("#summary"), partitions?.partial ? "The shuffle's spill files cannot be read now." : (survey.summary ?? ""));
    setText(find("#largest"), "");
    return;
  }
  const [largest] = partitions.largest;
  const factor = total(largest) / Math.max(partitions.median_bytes, 1);
  const sentences = [
    `${format.count(partitions.count, "partition")} on this worker.`,
    `The largest, number ${largest.number}, has ${format.bytes(total(largest))}:`,
    `${factor.toFixed(factor < 10 ? 1 : 0)} times the median of ${format.bytes(partitions.median_bytes)} (dashed).`,
    partitions.per_bar > 1 ? `Each bar is the largest of ${partitions.per_bar} neighbours.` : "",
    partitions.partial ? "Some data could not be measured, and is left out." : "",
  ];
  find("#skew").hidden = factor < SKEW_FACTOR;
  setText(find("#summary"), sentences.filter(Boolean).join(" "));
  const ranking = partitions.largest.map((each) => `${each.number} (${format.bytes(total(each))})`);
  setText(find("#largest"), `Largest: ${ranking.join(", ")}`);
  drawPartitions(find("#partitions svg"), partitions);
}

async function update() {
  const latest = await get("api/status");
  if (latest.started !== report?.started) {
    samples = [];
  }
  report = latest;
  samples.push(...(await get("api/history", { after: samples.at(-1)?.unix_milliseconds ?? 0 })));
  samples = samples.filter((sample) => samples.at(-1).unix_milliseconds - sample.unix_milliseconds <= HISTORY_MILLISECONDS);
  find("main").classList.remove("stale");
  showWorker();
  showContents();
}

async function poll() {
  try {
    if (!document.hidden) {
      await update();
    }
  } catch (error) {
    find("main").classList.add("stale");
    if (error instanceof Refusal) {
      showState("link expired");
      showNotice("This link has expired, or the worker has restarted. Run “shuttle status” for a new one.");
      return;
    }
    showState("no answer");
    showNotice("The worker does not answer. These are its last figures; the page keeps trying.");
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

if (ticket) {
  find("#profiles").search = new URLSearchParams({ ticket });
}
addEventListener("resize", () => {
  if (report && !find("main").classList.contains("stale")) {
    showWorker();
    showPartitions();
  }
});
poll();
