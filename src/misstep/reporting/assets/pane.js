// One episode in the replay: its map, verdict, timeline, tasks, and what was read and said.

function headline({ moves, verdicts }, step, most = 120) {
  return step ? `Move ${whole(step)}, ${shortened(moves[step - 1], most)}: ${verdicts[step - 1].name}` : "The start";
}

function explanation(record, step) {
  const { world, wasted } = record;
  const lines = step ? record.verdicts[step - 1].lines : [`The goal is ${world.tasks[world.goal].name}.`];
  const news = Object.entries(record.tasks).flatMap(([number, states]) => {
    const { name } = world.tasks[number];
    if (states.some(([since, state]) => since === step && state === "achieved")) return [`Achieved ${name}.`];
    return states[0][0] === step ? [world.graph ? `Found ${name}.` : `Ready: ${name}.`] : [];
  });
  if (wasted[step]) news.push(`It wasted ${counted(wasted[step], "step")} on the way here.`);
  if (step === record.moves.length) news.push(`The episode stops here: ${record.episode.outcome}.`);
  return news.length ? [...lines, news.join(" ")] : lines;
}

function describe({ world, repeat, outcome, steps, budget, errors, wasted }) {
  const length = budget === null ? counted(steps, "step") : `${whole(steps)} of ${counted(budget, "step")}`;
  return [world, `repeat ${repeat}`, outcome, length, counted(errors, "error"), `${whole(wasted)}\u00a0wasted`].join(" · ");
}

function reading({ texts }, step) {
  const shown = step ? [["Read before the move", step - 1], ["Read after it", step]] : [["Read at the start", 0]];
  return shown.filter(([, at]) => texts[at]).flatMap(([heading, at]) => message(heading, texts[at], "scene"));
}

class Pane {
  /** `seek` is told of a click on the timeline. */
  constructor(record, seek) {
    this.record = record;
    this.map = new MapView(record, (tasks) => this.tasks.light(tasks));
    this.tasks = new TaskView(record, (cells) => this.map.ring(cells));
    this.verdict = element("div", { class: "verdict", "aria-live": "polite" });
    this.scores = element("h3");
    this.timeline = element("canvas", { role: "img", "aria-label": "The stale score, wasted steps and errors at each step" });
    this.timeline.addEventListener("click", seek);
    this.read = element("div", { class: "read" });
    this.talk = element("div", { class: "talk" });
    const { episode } = record;
    const timeline = element("div", { class: "timeline" }, this.scores, this.timeline);
    // What was said and read stands right under the verdict, where it needs no scrolling.
    const columns = record.talk || record.texts.length
      ? [[this.map.node, timeline, this.tasks.node], [this.verdict, this.talk, this.read]]
      : [[this.map.node], [this.verdict, timeline, this.tasks.node]];
    this.node = element(
      "article",
      { class: record.world.axes ? "pane" : "pane of-places" },
      element("header", {}, element("h2", {}, episode.condition), element("p", { class: "caption" }, describe(episode))),
      ...columns.map((parts) => element("div", { class: "column" }, ...parts)),
    );
  }

  /** The shorter of two episodes stays at its end. */
  ownStep(step) {
    return Math.min(step, this.record.moves.length);
  }

  draw(sharedStep, last, reveal, mapHeight) {
    const { record } = this;
    const step = this.ownStep(sharedStep);
    this.verdict.dataset.kind = step ? record.verdicts[step - 1].kind : "start";
    const lines = explanation(record, step).map((line) => element("p", {}, line));
    this.verdict.replaceChildren(element("strong", {}, headline(record, step)), ...lines);
    const wasted = element("span", { class: "wasted" }, `Wasted steps, counted on arrival: ${whole(record.wastedBy[step])}`);
    this.scores.replaceChildren(`Stale score (retracing): ${step ? record.stale[step - 1] : 0}`, wasted);
    this.tasks.draw(step);
    this.read.replaceChildren(...reading(record, step));
    if (record.talk) this.talk.replaceChildren(...dialogueAt(record, step));
    this.map.draw(step, reveal, mapHeight);
    drawTimeline(this.timeline, this.timeline.parentNode.clientWidth, record, step, last);
  }
}
