// What a model was told for a move, and what it said. See dialogue.py for how prompts are stored.

function changedLine(change, before) {
  if (typeof change === "string") return change;
  if (typeof change === "number") return before[change];
  const [number, head, middle, tail] = change;
  const old = [...before[number]]; // by code point, as Python counts
  return old.slice(0, head).join("") + middle + old.slice(old.length - tail).join("");
}

const unpacked = new WeakMap(); // for a series of prompts, the one that was last unpacked

/** The lines of one of a series of prompts. Playing forward goes on from the one that was last asked for. */
function linesOf(series, place) {
  if (!unpacked.has(series) || unpacked.get(series).place > place) unpacked.set(series, { place: -1, lines: [] });
  const latest = unpacked.get(series);
  while (latest.place < place) {
    latest.lines = series[++latest.place].lines.map((change) => changedLine(change, latest.lines));
  }
  return latest.lines;
}

const message = (heading, text, kind) => [element("h3", {}, heading), element("pre", { class: kind }, text)];

const EARLIER_REASONING = {
  dropped: "The provider got the reasoning below, and says that it kept some of it from the model.",
  refused: "The provider refused the earlier reasoning, so this prompt went without it.",
};

const logOf = (talk, turn) => (turn.earlierReasoning === "refused" ? talk.logWithoutReasoning : talk.log);

/** How many tool calls the message at this place in the log answers. */
const callsBefore = (talk, turn, place) =>
  place > turn.start ? logOf(talk, turn)[place - 1].filter(([kind]) => kind === "tool call").length : 0;

/** The results for all but the first of a reply's calls. */
const furtherResults = (talk, calls, style) =>
  Array.from({ length: calls - 1 }).flatMap(() => message("tool result", talk.notCarriedOut, style));

function earlierMessages(talk, turn) {
  const summary = element("summary", {}, `Sent before this: the system prompt and ${whole(turn.end - turn.start)} messages`);
  const details = element("details", {}, summary);
  const fill = () => {
    if (turn.earlierReasoning) details.append(element("p", { class: "caption" }, EARLIER_REASONING[turn.earlierReasoning]));
    if (talk.tool) details.append(...message("tool on offer", talk.tool, "tool"));
    details.append(...message(turn.systemHeading, talk.system, "earlier"));
    for (let place = turn.start; place < turn.end; place++) {
      const calls = callsBefore(talk, turn, place);
      for (const [kind, text, tool] of logOf(talk, turn)[place]) {
        const heading = calls ? "tool result" : tool ? `${kind}: ${tool}` : kind;
        details.append(...message(heading, text, kind === "reasoning" ? "carried" : "earlier"));
      }
      details.append(...furtherResults(talk, calls, "earlier"));
    }
  };
  details.addEventListener("toggle", fill, { once: true });
  return details;
}

const replyOf = (blocks) => blocks.flatMap((block) => message(...block));

/** A call that the user's agent or harness made. */
function askedExchange(talk, asked) {
  talk.asks ??= talk.turns.flatMap((turn) => turn.asked);
  const lines = [...linesOf(talk.asks, talk.asks.indexOf(asked))];
  const prompt = asked.messages.flatMap(([role, length]) =>
    message(`Sent by the ${asked.by}, as ${role}`, lines.splice(0, length).join("\n"), "asked"),
  );
  const missing = element("p", { class: "caption" }, "This call was stored without its prompt.");
  return [...replyOf(asked.reply), ...(prompt.length ? prompt : [missing])];
}

function exchange(talk, place) {
  const turn = talk.turns[place];
  const asked = turn.asked.flatMap((one) => askedExchange(talk, one));
  if (!turn.lines) return element("div", {}, ...asked);
  const calls = callsBefore(talk, turn, turn.end);
  const heading = `Prompt for move ${whole(turn.step)}${calls ? ", as the tool's result" : ""}`;
  const prompt = [...message(heading, linesOf(talk.turns, place).join("\n"), "prompt"), ...furtherResults(talk, calls, "prompt")];
  const reply = turn.reply ? replyOf(turn.reply) : message("No reply", "This prompt did not fit the model's context.", "overflow");
  return element("div", {}, ...reply, ...prompt, earlierMessages(talk, turn), ...asked);
}

/** The turn that made this step's move. The last step also has the turn that ended the episode at a limit. */
function dialogueAt({ talk, moves }, step) {
  const wanted = step === moves.length ? [step, step + 1] : [step];
  const places = wanted.map((move) => talk.turns.findIndex((turn) => turn.step === move)).filter((place) => place >= 0);
  if (places.length) return places.map((place) => exchange(talk, place));
  if (!step && talk.system) return message("System prompt", talk.system, "system");
  return [element("p", { class: "caption" }, "The model was not asked for this move.")];
}
