// Reads what page.py wrote. Each episode is compressed by itself, and unpacked only when it is needed.

const tasks = index.tasks.map(([id, opening]) => ({ id, opening, episodes: [] }));
const episodes = index.episodes.map((row) => {
  const episode = Object.fromEntries(index.columns.map((name, place) => [name, row[place]]));
  episode.task = tasks[episode.task];
  episode.task.episodes.push(episode);
  return episode;
});
const hasRepeats = episodes.some((episode) => episode.repeat > 0);
const hasAgents = episodes.some((episode) => episode.agent !== episodes[0].agent);

const readTranscript = (episode) => readChunk(episode.chunk);

/** The address of an episode. It holds names, so that it still works when the page is written again. */
function linkTo(episode, more = {}) {
  return `#${new URLSearchParams({ task: episode.task.id, agent: episode.agent, repeat: episode.repeat, ...more })}`;
}

function findEpisode(taskId, agent, repeat) {
  const task = tasks.find(({ id }) => id === taskId);
  return task?.episodes.find((one) => one.agent === agent && one.repeat === Number(repeat) && one.chunk !== null);
}

const playerOf = (episode) => (hasRepeats ? `${episode.agent}, repeat ${episode.repeat}` : episode.agent);

const badge = (kind, text) => element("span", { class: `badge ${kind}` }, text);

const outcomeBadge = (episode) => badge(episode.outcome, index.outcomes[episode.outcome]);

const causeLabel = (episode) => element("span", { class: `cause ${episode.cause}` }, index.causes[episode.cause]);

/** A click that asks for a new tab or window is left to the browser. */
const isPlainClick = (event) => !(event.ctrlKey || event.metaKey || event.shiftKey);
