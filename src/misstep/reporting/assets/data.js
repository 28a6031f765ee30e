// Reads what payload.py and sketch.py wrote. Nothing here judges a move.

const colours = index.colours;

const episodes = index.episodes.map((row, place) => {
  const [condition, player, world, worldHash, outcome] = row.slice(0, 5).map((word) => index.words[word]);
  const [repeat, steps, budget, errors, wasted, success, exploration, exploitation, coverage, chunk, member, talk] = row.slice(5);
  const measures = { steps, budget, errors, wasted, success, exploration, exploitation, coverage };
  return { number: place + 1, condition, player, world, worldHash, outcome, repeat, ...measures, chunk, member, talk };
});

// The reference plays a world once for each budget that the runs gave it, and links must tell those apart.
const seen = new Map();
for (const episode of episodes) {
  const name = JSON.stringify([episode.player, episode.world, episode.repeat]);
  episode.twin = seen.get(name) ?? 0;
  seen.set(name, episode.twin + 1);
}

let sharedParts;

/** The symbols and the verdicts, which all episodes share. A symbol's reach is how far it extends from its cell. */
async function readShared() {
  const parts = await readChunk(index.shared);
  for (const symbol of parts.filter((part) => part.shapes)) {
    const extents = symbol.shapes.flatMap(([points]) => points.flat()).map(Math.abs);
    symbol.reach = Math.max(0, ...extents) + Math.hypot(...symbol.at);
  }
  return parts;
}

/** All that is needed to draw any step of an episode. */
async function loadRecord(episode) {
  const shared = await (sharedParts ??= readShared());
  const { world, episodes: members } = await readChunk(episode.chunk);
  const talk = episode.talk === null ? null : await readChunk(episode.talk);
  const own = members[episode.member];
  const legend = Object.fromEntries(Object.entries(world.legend).map(([name, symbol]) => [name, shared[symbol]]));
  let sum = 0;
  const wastedBy = own.path.map((_, step) => (sum += own.wasted[step] ?? 0));
  return { ...own, verdicts: own.verdicts.map((number) => shared[number]), wastedBy, episode, world, talk, shared, legend };
}

/** The step that lost the game is worth stopping at too, even where it is no error. */
const isError = (record, step) => record.verdicts[step - 1]?.kind in { ...colours.kinds, lost: true };

/** The marks on show at a step, lowest first, as [symbol, cell, text]. */
function marksAt({ frames, path, world, shared }, step, reveal) {
  let cell = 0;
  const marks = reveal ? world.hidden.map(([symbol, ahead, text]) => [shared[symbol], (cell += ahead), text]) : [];
  for (let since = 0; since <= step; since++) {
    for (const [symbol, offset, lasts, text] of frames[since]) {
      if (!lasts || step < since + lasts) marks.push([shared[symbol], path[since] + offset, text]);
    }
  }
  return marks.sort(([one], [other]) => one.layer - other.layer);
}

function tasksAt({ tasks, world }, step) {
  return world.tasks.map((task, number) => {
    const latest = tasks[number]?.findLast(([since]) => since <= step);
    const [, state = "undiscovered", cells = task.cells ?? [], how = ""] = latest ?? [];
    return { ...task, number, state, cells, how, known: Boolean(latest), isGoal: number === world.goal };
  });
}

const taskName = ({ number, name }, most = Infinity) => `${number + 1} · ${shortened(name, most)}`;
