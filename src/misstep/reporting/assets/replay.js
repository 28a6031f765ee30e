// The replay's controls. The address says what is open, so any step can be linked to.

const MILLISECONDS_A_STEP = 220;
const view = { panes: [], step: 0, last: 0, timer: null, addressTimer: null, opening: 0 };
const dialog = byId("replay");

function currentLink() {
  const [first, second] = view.panes.map((pane) => pane.record.episode);
  const beside = second && { beside: second.condition, besideId: second.player, besideRepeat: second.repeat, ...(second.twin && { besideTwin: second.twin }) };
  return linkTo(first, { step: view.step, ...beside, ...(byId("reveal").checked && { reveal: 1 }) });
}

function errorFrom(step, direction) {
  const errs = (at) => view.panes.some(({ record }) => isError(record, at));
  for (let at = step + direction; at >= 1 && at <= view.last; at += direction) if (errs(at)) return at;
  return null;
}

function show(step = view.step) {
  view.step = Math.max(0, Math.min(view.last, step));
  byId("notice").textContent = "";
  byId("slider").value = view.step;
  byId("step-count").value = `Step ${whole(view.step)} of ${whole(view.last)}`;
  setAvailable(byId("next-error"), errorFrom(view.step, 1) !== null);
  setAvailable(byId("previous-error"), errorFrom(view.step, -1) !== null);
  const mapHeight = Math.max(280, Math.min(innerWidth, innerHeight - (view.panes.length > 1 ? 440 : 270)));
  for (const pane of view.panes) pane.draw(view.step, view.last, byId("reveal").checked, mapHeight);
  // Browsers limit how often the address may change.
  view.addressTimer ??= setTimeout(() => {
    view.addressTimer = null;
    if (dialog.open) history.replaceState(history.state, "", currentLink());
  }, 320);
}

function pause() {
  clearInterval(view.timer);
  view.timer = null;
  byId("play").textContent = "Play";
}

function seek(step) {
  pause();
  show(step ?? view.step);
}

function playOrPause() {
  if (view.timer) return pause();
  if (view.step === view.last) show(0);
  byId("play").textContent = "Pause";
  view.timer = setInterval(() => (view.step < view.last ? show(view.step + 1) : pause()), MILLISECONDS_A_STEP);
}

const onSameWorld = (first) =>
  episodes.filter((one) => one !== first && one.world === first.world && one.worldHash === first.worldHash);

async function openReplay(first, second, step) {
  const opening = ++view.opening;
  const records = await Promise.all([first, second].filter(Boolean).map(loadRecord));
  if (opening !== view.opening) return;
  view.last = Math.max(...records.map((record) => record.moves.length));
  view.panes = records.map((record) => new Pane(record, (event) => seek(stepUnder(event, view.last))));
  byId("panes").replaceChildren(...view.panes.map((pane) => pane.node));
  byId("panes").classList.toggle("paired", records.length > 1);
  byId("legend").replaceChildren(...legendOf(records).map(legendItem));
  byId("reveal-label").hidden = byId("reveal-key").hidden = byId("reveal").disabled = !records[0].world.hidden.length;
  if (byId("reveal").disabled) byId("reveal").checked = false;
  byId("slider").max = view.last;
  byId("beside").replaceChildren(new Option("nothing", ""));
  for (const other of onSameWorld(first)) {
    const text = `${other.condition}, repeat ${other.repeat}: ${other.outcome}`;
    byId("beside").add(new Option(text, other.number, false, other === second));
  }
  byId("beside-label").hidden = byId("beside").length < 2;
  if (!dialog.open) {
    dialog.showModal();
    byId("panes").focus({ preventScroll: true });
  }
  seek(step);
  dialog.scrollTop = 0;
}

/** Whether a condition had this name before its run gained a level, as "m [history=3, memory=none]" had "m [history=3]". */
function wasNamed(condition, name) {
  const [[agent, ...levels], [oldAgent, ...oldLevels]] = [condition, name].map((text) => text.replace(/]$/, "").split(/ \[|, /));
  return agent === oldAgent && oldLevels.every((level) => levels.includes(level));
}

/** A link goes by its id, and then by its name. Of the conditions that a name has come to fit, it meant the earliest. */
function episodeAmong(candidates, [agent, id, repeat, twin]) {
  if (agent === null) return undefined;
  const [hasId, hasName] = [(one) => one.player === id, (one) => one.condition === agent];
  const tests = [(one) => hasId(one) && hasName(one), hasId, hasName, (one) => id === null && wasNamed(one.condition, agent)];
  const repeats = candidates.filter((one) => one.repeat === Number(repeat));
  const found = tests.map((test) => repeats.filter(test)).find((some) => some.length) ?? [];
  return found.find((one) => one.twin === Number(twin)) ?? found[0];
}

async function followAddress(event) {
  clearTimeout(view.addressTimer);
  view.addressTimer = null;
  const asked = new URLSearchParams(location.hash.slice(1));
  const values = (...names) => names.map((name) => asked.get(name));
  const setsList = [...asked.keys()].some((name) => name.startsWith("list-"));
  if (setsList) restoreList(asked);
  if (setsList && !event) byId("episodes").scrollIntoView();
  const first = episodeAmong(episodes.filter((one) => one.world === asked.get("world")), values("agent", "id", "repeat", "twin"));
  if (first) {
    const second = episodeAmong(onSameWorld(first), values("beside", "besideId", "besideRepeat", "besideTwin"));
    byId("reveal").checked = asked.has("reveal");
    return openReplay(first, second, Math.trunc(asked.get("step")) || 0);
  }
  dialog.close();
  if (asked.has("agent")) {
    byId("list-count").textContent = "The link names an episode that is not in this report.";
    byId("list-count").scrollIntoView();
  }
}

async function copyLink() {
  history.replaceState(history.state, "", currentLink());
  try {
    await navigator.clipboard.writeText(location.href);
    byId("notice").textContent = "Copied.";
  } catch {
    byId("notice").textContent = "The link is in the address bar.";
  }
}

function saveImage() {
  const download = `episode-${view.panes[0].record.episode.number}-step-${view.step}.png`;
  element("a", { download, href: snapshot(view.panes, view.step, byId("reveal").checked) }).click();
}

const zoomBy = (factor) => view.panes.forEach((pane) => pane.map.zoomBy(factor));

const BUTTONS = {
  play: playOrPause,
  back: () => seek(view.step - 1),
  forward: () => seek(view.step + 1),
  "previous-error": () => seek(errorFrom(view.step, -1)),
  "next-error": () => seek(errorFrom(view.step, 1)),
  reveal: () => show(),
  "copy-link": copyLink,
  "save-image": saveImage,
  close: () => dialog.close(),
};
const KEYS = {
  ArrowLeft: BUTTONS.back,
  ArrowRight: BUTTONS.forward,
  Home: () => seek(0),
  End: () => seek(view.last),
  " ": playOrPause,
  n: BUTTONS["next-error"],
  p: BUTTONS["previous-error"],
  r: () => byId("reveal").click(),
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
};

for (const [id, action] of Object.entries(BUTTONS)) byId(id).addEventListener("click", action);
byId("slider").addEventListener("input", (event) => seek(Number(event.target.value)));
byId("beside").addEventListener("change", async (event) => {
  await openReplay(view.panes[0].record.episode, episodes[event.target.value - 1], view.step);
});
addEventListener("keydown", (event) => {
  const action = KEYS[event.key.length > 1 ? event.key : event.key.toLowerCase()];
  const usesSpace = event.key === " " && event.target.matches("button, select, summary, [type=checkbox]");
  if (!dialog.open || !action || usesSpace || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
dialog.addEventListener("close", () => {
  if (dialog.open) return; // another link opened it again before this event came
  pause();
  // Opening a replay from the list added an entry to the history, so closing it takes that entry away.
  if (history.state?.fromList) history.back();
  else if (location.hash.includes("=")) history.replaceState(null, "", listLink());
});
addEventListener("resize", () => dialog.open && show());
addEventListener("hashchange", followAddress);
followAddress();
