// Lays out the transcript of one episode, which transcript.py wrote.

function spanNodes(spans) {
  return spans.map(([text, needs]) => (needs.length ? element("mark", { "data-needs": needs.join(" ") }, text) : text));
}

function blockNode({ kind, label, passages }) {
  const parts = passages.map(([spans, fold]) => {
    const text = element("div", { class: "text" }, ...spanNodes(spans));
    return fold ? element("details", {}, element("summary", {}, fold), text) : text;
  });
  const body = parts.length ? [element("div", { class: "body" }, ...parts)] : [];
  return element("div", { class: `block ${kind}` }, ...(label ? [element("div", { class: "label" }, label)] : []), ...body);
}

const stepLink = (episode, anchor, text, more = {}) => element("a", { href: linkTo(episode, { step: anchor }), "data-step": anchor, ...more }, text);

function entryNode(episode, { kind, title, anchor, tags, blocks }) {
  const name = anchor ? stepLink(episode, anchor, title, { title: "A link to this place" }) : title;
  const heading = element("h4", {}, name, ...tags.map(([tag, text]) => badge(tag, text)));
  return element("section", { class: `entry ${kind}`, "data-anchor": anchor, tabindex: -1 }, heading, ...blocks.map(blockNode));
}

function noteNode(episode, { text, anchor, evidence_of: need }) {
  return element("li", {}, anchor ? stepLink(episode, anchor, text, need ? { "data-need": need } : {}) : text);
}

const noteList = (episode, notes) => element("ul", { class: "notes" }, ...notes.map((note) => noteNode(episode, note)));

/** Marks the words between the start and the end that two values share. */
function withDifferenceMarked(value, other) {
  const [words, others] = [value, other].map((text) => text.split(/([^\p{L}\p{N}_.-])/u));
  const shared = (one, two) => Math.max(0, [...one, null].findIndex((word, place) => word !== two[place]));
  const start = shared(words, others);
  const end = words.length - shared(words.slice(start).reverse(), others.slice(start).reverse());
  return [words.slice(0, start).join(""), element("mark", {}, words.slice(start, end).join("")), words.slice(end).join("")];
}

function differenceNode([argument, expected, actual]) {
  const line = (name, value, other) => [element("dt", {}, name), element("dd", { class: name }, ...withDifferenceMarked(value, other))];
  return element("div", { class: "difference" }, element("code", {}, argument), element("dl", {}, ...line("expected", expected, actual), ...line("given", actual, expected)));
}

/** A long name shows its start, and the rest on request. */
function nameNode(name) {
  const start = shortened(name, 140);
  if (start === name) return element("code", {}, name);
  return element("details", { class: "name" }, element("summary", {}, element("code", {}, start)), element("code", {}, name));
}

function needNode(episode, need) {
  const heading = element("h4", {}, `Need ${need.number}${need.action && `: ${need.action}`}`, badge(need.status, need.label));
  const card = element("div", { class: `need ${need.status}` }, heading, nameNode(need.name), noteList(episode, need.notes), ...need.differences.map(differenceNode));
  if (need.unseen.length) {
    const summary = element("summary", {}, "Evidence that it was never shown");
    const unseen = element("details", { class: "unseen" }, summary, ...need.unseen.map((text) => element("code", {}, text)));
    unseen.open = need.unseen.length <= 3;
    card.append(unseen);
  }
  return card;
}

function paneNode(episode, transcript) {
  const { summary, facts, needs, unwanted, loops, entries } = transcript;
  const header = element(
    "header",
    {},
    element("h3", {}, playerOf(episode), outcomeBadge(episode), ...(episode.needs === null ? [] : [causeLabel(episode)])),
    element("p", {}, element("b", {}, summary[0]), ` ${summary.slice(1).join(" ")}`),
    element("p", { class: "caption" }, facts.join(" · ")),
  );
  const aside = element("aside", {});
  if (needs.length) aside.append(element("h3", {}, "What the task needed"), ...needs.map((need) => needNode(episode, need)));
  if (unwanted.length) aside.append(element("h3", {}, "Unwanted actions"), noteList(episode, unwanted));
  if (loops.length) aside.append(element("h3", {}, "Loop alarms"), noteList(episode, loops));
  const steps = element("div", { class: "entries" });
  for (const entry of entries) steps.append(entryNode(episode, entry));
  steps.append(element("p", { class: "ending" }, ["End of the log.", ...summary.slice(1)].join(" ")));
  const layout = element("div", { class: "layout" }, header, ...(aside.hasChildNodes() ? [aside] : []), steps);
  return element("article", { class: "pane", tabindex: -1, "aria-label": playerOf(episode) }, layout);
}

/** Scrolls to an entry. With a need, to its evidence: a user's message has the number of the step before it. */
function goTo(pane, anchor, need) {
  const entries = [...pane.querySelectorAll(".entry")];
  const place = Math.max(0, entries.findIndex((entry) => entry.dataset.anchor === anchor));
  const evidence = (entry) => entry.querySelector(`mark[data-needs~="${CSS.escape(need)}"]`);
  const entry = (need && entries.slice(place).find(evidence)) || entries[place];
  if (!entry) return;
  pane.querySelector(".current")?.classList.remove("current");
  entry.classList.add("current");
  entry.focus({ preventScroll: true });
  entry.scrollIntoView({ block: "start" });
  const mark = need && evidence(entry);
  if (mark && mark.getBoundingClientRect().bottom > pane.getBoundingClientRect().bottom - 40) mark.scrollIntoView({ block: "center" });
}
