// Opens episodes. The address holds all that is on show, so links and the Back button work.
// Opening an episode adds one entry to the history, and all that is done inside it replaces that entry.

const viewer = byId("viewer");
const pageTitle = document.title;
let opened = [];
let cameFromPage = false;

const address = () => new URLSearchParams(location.hash.slice(1));

function neighbour(offset) {
  const matching = listed.flat().filter((episode) => episode.chunk !== null);
  const order = matching.includes(opened[0]) ? matching : tasks.flatMap((task) => task.episodes).filter((episode) => episode.chunk !== null);
  return order[order.indexOf(opened[0]) + offset];
}

function besideLink(more = {}) {
  const [first, second] = opened;
  return linkTo(first, { ...(second ? { beside: second.agent, besideRepeat: second.repeat } : {}), ...more });
}

function replaceAddress(link) {
  history.replaceState(null, "", link);
  followAddress();
}

async function showEpisodes(wanted) {
  opened = wanted;
  const transcripts = await Promise.all(wanted.map(readTranscript));
  if (opened !== wanted) return;
  const [first, second] = wanted;
  byId("panes").replaceChildren(...wanted.map((episode, place) => paneNode(episode, transcripts[place])));
  byId("viewer-title").textContent = `Task ${first.task.id}`;
  document.title = `Task ${first.task.id} - ${pageTitle}`;
  const options = first.task.episodes.flatMap((other, place) => {
    if (other === first || other.chunk === null) return [];
    return [new Option(`${playerOf(other)} (${index.outcomes[other.outcome].toLowerCase()})`, place, false, other === second)];
  });
  byId("beside").replaceChildren(new Option("Compare with…", ""), ...options);
  if (second) byId("beside").options[0].text = "Stop comparing";
  byId("beside").hidden = !options.length;
  setAvailable(byId("previous"), Boolean(neighbour(-1)));
  setAvailable(byId("next"), Boolean(neighbour(1)));
  if (!viewer.open) {
    viewer.showModal();
    byId("panes").firstChild.focus();
  }
}

async function followAddress() {
  const link = address();
  const first = findEpisode(link.get("task"), link.get("agent"), link.get("repeat"));
  byId("broken-link").hidden = Boolean(first) || !link.has("task");
  if (!first) {
    const wasOpen = opened.length > 0;
    opened = [];
    viewer.close();
    document.title = pageTitle;
    cameFromPage = true;
    if (setFilters(link)) await refreshTable();
    if (link.has("show") && !wasOpen) byId("tasks").scrollIntoView();
    return;
  }
  const wanted = [first, findEpisode(link.get("task"), link.get("beside"), link.get("besideRepeat"))].filter(Boolean);
  if (wanted.length !== opened.length || wanted.some((episode, place) => episode !== opened[place])) await showEpisodes(wanted);
  ["step", "besideStep"].forEach((name, place) => {
    const pane = byId("panes").children[place];
    if (pane && link.has(name)) goTo(pane, link.get(name), link.get("need"));
  });
}

function closeViewer() {
  viewer.close(); // at once, or a double click would go back twice
  if (cameFromPage) history.back();
  else replaceAddress(location.pathname + location.search);
}

byId("close").addEventListener("click", closeViewer);
viewer.addEventListener("cancel", (event) => {
  event.preventDefault();
  closeViewer();
});
for (const [id, offset] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => neighbour(offset) && replaceAddress(linkTo(neighbour(offset))));
}
byId("to-top").addEventListener("click", () => {
  for (const pane of byId("panes").children) pane.scrollTop = 0;
});
byId("beside").addEventListener("change", ({ target }) => {
  const other = opened[0].task.episodes[target.value];
  replaceAddress(linkTo(opened[0], other ? { beside: other.agent, besideRepeat: other.repeat } : {}));
});
byId("panes").addEventListener("click", (event) => {
  const link = event.target.closest("a[data-step]");
  if (!link || !isPlainClick(event)) return;
  event.preventDefault();
  const { step, need } = link.dataset;
  const name = link.closest(".pane").previousSibling ? "besideStep" : "step";
  replaceAddress(besideLink({ [name]: step, ...(need ? { need } : {}) }));
});
// A link that the address already holds raises no hashchange.
document.querySelector("main").addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash && isPlainClick(event)) followAddress();
});
addEventListener("hashchange", followAddress);

await refreshTable();
await followAddress();
