// The stale score and the wasted steps over the whole episode, with each error under them. Two panes share one scale of steps.

const TIMELINE = { height: 92, left: 26, right: 42, top: 8, base: 56, errors: 68, labels: 85 };

const timelineSpan = (width) => width - TIMELINE.left - TIMELINE.right;

function drawTimeline(canvas, width, record, step, last) {
  const { height, left, top, base, errors, labels } = TIMELINE;
  const pen = penOf(canvas, width, height);
  const x = (at) => left + (timelineSpan(width) * at) / Math.max(1, last);
  const line = (points, colour, weight, dashed) => paintShape(pen, [points, null, colour, weight, dashed]);
  const label = (text, at, y, colour, align) => write(pen, text, at, y, fontOf(10), colour, align);
  const scaled = (values) => {
    const highest = values.reduce((most, value) => Math.max(most, value), 3);
    return [values.map((value, at) => [x(at), base - ((base - top) * value) / highest]), whole(highest)];
  };
  const [stale, mostStale] = scaled([0, ...record.stale]);
  const [wasted] = scaled(record.wastedBy);
  paintShape(pen, [[...stale, [x(record.stale.length), base]], colours.map.hidden]);
  line([[left, base], [x(last), base]], colours.map.unknown, 1);
  line(wasted.flatMap(([at, y], before) => [[at, wasted[Math.max(0, before - 1)][1]], [at, y]]), colours.wasted, 1.3, true);
  line(stale, colours.map.wall, 1.3);
  const size = Math.max(0.4, Math.min(0.8, (0.11 * timelineSpan(width)) / last));
  record.verdicts.forEach(({ kind }, before) => {
    if (kind in colours.kinds) paintSymbol(pen, record.legend[index.errorNames[kind]], [x(before + 1), errors], size);
  });
  line([[x(step), top - 4], [x(step), errors - 7]], colours.ink, 1.5);
  label(mostStale, left - 5, top, colours.map.wall, "right");
  label(0, left - 5, base, colours.map.wall, "right");
  const [endX, endY] = wasted.at(-1);
  label(whole(record.wastedBy.at(-1)), endX + 5, endY, colours.wasted, "left");
  label(`step ${whole(last)}`, x(last), labels, colours.map.wall, "right");
}

function stepUnder(event, last) {
  const share = (event.offsetX - TIMELINE.left) / timelineSpan(event.target.clientWidth);
  return Math.round(share * last);
}
