// The list of episodes: sorted, filtered, and shown a page at a time.

const PAGE_SIZE = 20;
const ANY_FAILURE = "any failure";
const FILTERS = ["condition", "outcome", "world"];
const rate = (value) => value.toFixed(3);
const COLUMNS = [
  { field: "number", heading: "episode", show: whole },
  { field: "condition", heading: "condition" },
  { field: "world", heading: "world" },
  { field: "repeat", heading: "repeat", show: whole },
  { field: "outcome", heading: "outcome" },
  { field: "steps", heading: "steps", show: whole },
  { field: "wasted", heading: "wasted", show: whole },
  { field: "exploration", heading: "exploration error", show: rate },
  { field: "exploitation", heading: "exploitation error", show: rate },
  { field: "coverage", heading: "coverage", show: (value) => `${Math.round(100 * value)}%` },
].filter(({ field }) => field !== "coverage" || episodes.some((one) => one.coverage !== null));
const listing = { column: COLUMNS[0], direction: 1, page: 0 };
const collator = new Intl.Collator("en", { numeric: true });

/** The filters, order and page, where they are not as they were at first. They stand in the address. */
function listSettings() {
  const { column, direction, page } = listing;
  const filters = FILTERS.map((name) => [`list-${name}`, byId(`filter-${name}`).value]);
  const order = [["list-sort", column !== COLUMNS[0] && column.field], ["list-down", direction < 0 && 1], ["list-page", page]];
  return Object.fromEntries([...filters, ...order].filter(([, value]) => value));
}

function restoreList(asked) {
  for (const name of FILTERS) {
    const filter = byId(`filter-${name}`);
    filter.value = asked.get(`list-${name}`) ?? "";
    if (filter.selectedIndex < 0) filter.value = "";
  }
  listing.column = COLUMNS.find(({ field }) => field === asked.get("list-sort")) ?? COLUMNS[0];
  listing.direction = asked.has("list-down") ? -1 : 1;
  drawList(Math.trunc(asked.get("list-page")) || 0);
}

const listLink = () => `#${String(new URLSearchParams(listSettings())) || "episodes"}`;

/** A link names the episode and not its number, so it still holds when the run has grown. */
function linkTo(episode, more = {}) {
  const { condition, player, world, repeat, twin } = episode;
  return `#${new URLSearchParams({ agent: condition, id: player, world, repeat, ...(twin && { twin }), ...more, ...listSettings() })}`;
}

const hasOutcome = (episode, outcome) =>
  outcome === ANY_FAILURE ? !episode.success && episode.outcome !== "unfinished" : episode.outcome === outcome;

function listed() {
  const [condition, outcome, world] = FILTERS.map((name) => byId(`filter-${name}`).value);
  const { column, direction } = listing;
  const compare = column.show ? (one, other) => one - other : collator.compare;
  const value = (episode) => episode[column.field];
  return episodes
    .filter((one) => (!condition || one.condition === condition) && (!outcome || hasOutcome(one, outcome)))
    .filter((one) => one.world.toLowerCase().includes(world.trim().toLowerCase()))
    .sort((one, other) => (value(one) === null) - (value(other) === null) || direction * compare(value(one), value(other)));
}

function listRow(episode) {
  const cells = COLUMNS.map(({ field, heading, show }) =>
    show
      ? element("td", { "data-heading": heading }, episode[field] === null ? "-" : show(episode[field]))
      : element("td", { class: "words" }, episode[field]),
  );
  const opener = element("a", { href: linkTo(episode) }, episode.condition);
  cells[1].replaceChildren(opener);
  const row = element("tr", {}, ...cells);
  row.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState({ fromList: true }, "", opener.href);
    followAddress(event);
  });
  return row;
}

function drawList(wanted = 0) {
  const chosen = listed();
  const page = Math.max(0, Math.min(wanted, Math.ceil(chosen.length / PAGE_SIZE) - 1));
  const start = (listing.page = page) * PAGE_SIZE;
  const shown = chosen.slice(start, start + PAGE_SIZE);
  byId("episode-list").tBodies[0].replaceChildren(...shown.map(listRow));
  byId("list-count").textContent = shown.length
    ? `${whole(start + 1)} to ${whole(start + shown.length)} of ${whole(chosen.length)}. Choose one to replay it.`
    : "No episode matches.";
  setAvailable(byId("earlier-page"), page > 0);
  setAvailable(byId("later-page"), start + PAGE_SIZE < chosen.length);
  for (const { header } of COLUMNS) header.removeAttribute("aria-sort");
  listing.column.header.setAttribute("aria-sort", listing.direction > 0 ? "ascending" : "descending");
}

function changeList(page) {
  drawList(page);
  history.replaceState(null, "", listLink());
}

for (const column of COLUMNS) {
  const button = element("button", {}, column.heading);
  button.addEventListener("click", () => {
    listing.direction = listing.column === column ? -listing.direction : 1;
    listing.column = column;
    changeList();
  });
  column.header = element("th", { scope: "col", class: column.show ? "" : "words" }, button);
  byId("episode-list").tHead.rows[0].append(column.header);
}
for (const field of ["condition", "outcome"]) {
  for (const value of new Set(episodes.map((episode) => episode[field]))) byId(`filter-${field}`).add(new Option(value, value));
}
for (const field of FILTERS) byId(`filter-${field}`).addEventListener("input", () => changeList());
byId("earlier-page").addEventListener("click", () => changeList(listing.page - 1));
byId("later-page").addEventListener("click", () => changeList(listing.page + 1));
drawList();
