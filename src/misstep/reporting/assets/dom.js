// Small helpers. Text only ever enters the page as text nodes.

const byId = (id) => document.getElementById(id);

const index = JSON.parse(byId("index").textContent);

/** Unpacks a chunk of data that `pack` in html.py wrote. */
async function readChunk(number) {
  const packed = atob(byId(`chunk-${number}`).textContent);
  const bytes = new Uint8Array(packed.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = packed.charCodeAt(place);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const element = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Unlike a disabled button, this one keeps the focus. Its action must do nothing when it is not available. */
const setAvailable = (button, available) => button.setAttribute("aria-disabled", !available);

const whole = (number) => number.toLocaleString("en-US");

const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

/** Clears a canvas to this size in CSS pixels, sharp on any screen, and gives its pen. */
function penOf(canvas, width, height, scale = devicePixelRatio) {
  canvas.width = Math.max(1, Math.round(width * scale));
  canvas.height = Math.max(1, Math.round(height * scale));
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}
