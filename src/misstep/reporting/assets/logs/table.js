// The table of tasks, with its filters and its search.

const TASKS_AT_ONCE = 25;
const MISSES_IN_A_ROW = 2;
const filters = byId("filters");
const hasDiagnoses = episodes.some((episode) => episode.needs !== null);
const logMatches = { words: "", found: new Map() };
let listed = [];
let tasksShown = TASKS_AT_ONCE;
let chosenMiss = "";
let latestSearch = 0;

function rowText(episode) {
  const misses = episode.misses.map((miss) => index.misses[miss]);
  return [episode.task.id, episode.task.opening, episode.agent, index.causes[episode.cause], ...misses].join("\n");
}

async function logHolds(episode, words) {
  if (logMatches.words !== words) Object.assign(logMatches, { words, found: new Map() });
  const { found } = logMatches;
  if (!found.has(episode)) {
    const blocks = episode.chunk === null ? [] : (await readTranscript(episode)).entries.flatMap((entry) => entry.blocks);
    const textOf = (block) => `${block.label}\n${block.passages.flatMap(([spans]) => spans.map(([text]) => text)).join("")}`;
    found.set(episode, blocks.some((block) => textOf(block).toLowerCase().includes(words)));
  }
  return found.get(episode);
}

function passesMenus(episode, chosen) {
  const equal = (name) => !chosen[name] || chosen[name] === episode[name];
  const loops = !chosen.loops || episode.looping;
  return ["group", "outcome", "cause", "ending"].every(equal) && loops && (!chosenMiss || episode.misses.includes(Number(chosenMiss)));
}

const chosenFilters = () => Object.fromEntries([...new FormData(filters), ["miss", chosenMiss]].filter(([, value]) => value));

async function refreshTable() {
  const search = ++latestSearch;
  const chosen = chosenFilters();
  const words = (chosen.search ?? "").trim().toLowerCase();
  const kept = new Set();
  const candidates = episodes.filter((one) => passesMenus(one, chosen));
  for (const [place, episode] of candidates.entries()) {
    if (!words || rowText(episode).toLowerCase().includes(words)) kept.add(episode);
    else if (chosen.logs) {
      if (place % 20 === 0) byId("count").textContent = `Searching the logs: ${whole(place)} of ${whole(candidates.length)}…`;
      if (await logHolds(episode, words)) kept.add(episode);
      if (search !== latestSearch) return;
    }
  }
  const weight = { failures: (one) => one.outcome === "failed", steps: (one) => one.steps, cost: (one) => one.cost ?? 0 }[chosen.order];
  listed = tasks.map((task) => task.episodes.filter((one) => kept.has(one))).filter((own) => own.length);
  if (weight) {
    const totals = new Map(listed.map((own) => [own, own.reduce((sum, one) => sum + weight(one), 0)]));
    listed.sort((one, other) => totals.get(other) - totals.get(one));
  }
  tasksShown = TASKS_AT_ONCE;
  drawTable();
}

function drawTable() {
  const table = byId("task-table");
  table.replaceChildren(table.tHead, ...listed.slice(0, tasksShown).map(taskRows));
  table.hidden = !listed.length;
  const shown = listed.flat().length;
  const part = shown === episodes.length ? "" : `${whole(shown)} of `;
  byId("count").textContent = shown ? `${part}${counted(episodes.length, "episode")}, on ${counted(listed.length, "task")}` : "No episode matches.";
  byId("miss").hidden = !chosenMiss;
  byId("miss").textContent = chosenMiss && `Only those with this miss: ${index.misses[chosenMiss]}`;
  byId("clear").hidden = Object.keys(chosenFilters()).every((name) => name === "order" || name === "logs");
  byId("more").hidden = listed.length <= tasksShown;
  byId("more").textContent = `Show more tasks (${whole(Math.max(0, listed.length - tasksShown))} left)`;
}

function taskRows(own) {
  const { id, opening } = own[0].task;
  const rows = own.map(episodeRow);
  rows[0].prepend(element("th", { scope: "rowgroup", rowspan: own.length }, element("b", {}, id), element("small", {}, shortened(opening, 110))));
  return element("tbody", {}, ...rows);
}

function episodeRow(episode) {
  const name = hasAgents ? playerOf(episode) : hasRepeats ? `Repeat ${episode.repeat}` : "Open";
  const link = episode.chunk === null ? playerOf(episode) : element("a", { href: linkTo(episode) }, name);
  const misses = episode.misses.map((miss) => index.misses[miss]);
  if (misses.length > MISSES_IN_A_ROW + 1) misses.splice(MISSES_IN_A_ROW, Infinity, `and ${misses.length - MISSES_IN_A_ROW} more misses`);
  const cells = [
    element("td", { class: "words" }, link),
    element("td", { class: "words" }, outcomeBadge(episode), ...(episode.looping ? [" ", badge("loop", "loop")] : [])),
  ];
  if (hasDiagnoses) {
    cells.push(element("td", { class: "words diagnosis" }, causeLabel(episode), ...misses.map((miss) => element("small", {}, miss))));
    cells.push(element("td", { "data-heading": "Needs met" }, episode.needs ? `${episode.met} of ${episode.needs}` : "-"));
  }
  return element("tr", {}, ...cells, element("td", { "data-heading": "Steps" }, whole(episode.steps)));
}

/** Sets the filters from an address. Returns whether that changed any. */
function setFilters(address) {
  const before = JSON.stringify(chosenFilters());
  for (const control of filters.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = address.has(control.name);
    else control.value = address.get(control.name) ?? "";
  }
  chosenMiss = index.misses[address.get("miss")] ? address.get("miss") : "";
  return before !== JSON.stringify(chosenFilters());
}

function filtersChanged() {
  history.replaceState(null, "", `#${new URLSearchParams({ show: "tasks", ...chosenFilters() })}`);
  refreshTable();
}

filters.addEventListener("input", filtersChanged);
filters.addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => {
  setFilters(new URLSearchParams());
  filtersChanged();
  byId("count").focus();
});
byId("more").addEventListener("click", () => {
  const first = tasksShown;
  tasksShown *= 4;
  drawTable();
  byId("task-table").tBodies[first].querySelector("a")?.focus({ preventScroll: true });
});
byId("task-table").addEventListener("click", (event) => {
  if (!event.target.closest("a") && getSelection().isCollapsed) event.target.closest("tbody tr")?.querySelector("a")?.click();
});
