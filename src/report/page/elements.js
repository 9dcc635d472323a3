// The scripts of this folder are joined into one module. Text from the data is only ever set as text.

const byId = (id) => document.getElementById(id);

/** Sets the attributes that have values, and appends the children: elements, or strings as text. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) if (value != null) element.setAttribute(name, value);
  for (const child of children) element.append(child);
  return element;
}

const html = (tag, attributes = {}, children = []) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, children = []) =>
  fill(document.createElementNS(byId("graph").namespaceURI, tag), attributes, children);

function button(label, action, attributes = {}) {
  const element = html("button", attributes, [label]);
  element.addEventListener("click", action);
  return element;
}

/** Centres an element in a scrolling pane, unless it is in full view. The page itself stays put. */
function reveal(pane, element) {
  const headerHeight = 30;
  const outer = pane.getBoundingClientRect();
  const inner = element.getBoundingClientRect();
  if (inner.top < outer.top + headerHeight || inner.bottom > outer.top + pane.clientHeight)
    pane.scrollTop += inner.top - outer.top - (pane.clientHeight - inner.height) / 2;
  if (inner.width < pane.clientWidth && (inner.left < outer.left || inner.right > outer.left + pane.clientWidth))
    pane.scrollLeft += inner.left - outer.left - (pane.clientWidth - inner.width) / 2;
}

/** A test of whether lower-case text holds every word of the query. */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

/** Three significant digits. */
function brief(value) {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "NaN" : "∞";
  if (value === 0) return "0";
  if (value < 0.001 || value >= 1e5) return value.toExponential(1).replace(".0", "").replace("+", "");
  return String(Number(value.toPrecision(3)));
}

const percent = (share) => `${(share * 100).toFixed(share < 0.095 ? 1 : 0)}%`;

function duration(milliseconds) {
  if (milliseconds >= 1000) return `${brief(milliseconds / 1000)} s`;
  return milliseconds >= 1 ? `${brief(milliseconds)} ms` : `${brief(milliseconds * 1000)} µs`;
}

const largest = (values) => values.reduce((most, value) => (Number.isFinite(value) && value > most ? value : most), 0);

const statusLabels = { failed: "✕ failed", skipped: "– skipped", passed: "✓ passed" };

