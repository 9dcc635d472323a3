/** All the names if they are short, or else the first and a count of the others. */
function briefNames(nodes) {
  const all = nodes.join(", ");
  return nodes.length < 2 || all.length <= 38 ? all : `${nodes[0]} +${nodes.length - 1}`;
}

/** The graph, the charts and the table of layers, with one selection and one filter between them. */
class LayerView {
  constructor(layers, firstBad) {
    Object.assign(this, { layers, firstBad, chosen: null, measures: measuresOf(layers) });
    this.time = this.measures.find((measure) => measure.key === "ms");
    const choose = (index) => this.choose(index);
    this.graph = new Graph(choose);
    this.charts = this.measures.filter((measure) => measure.charted).map((measure) => new Chart(measure, layers, choose));
    this.table = new Table(byId("layer-table"), layers.keys(), this.columns(), {
      decorate(row, index) {
        row.dataset.layer = index;
        row.classList.toggle("wrong", layers[index].passed === false || index === firstBad);
        row.classList.toggle("first-bad", index === firstBad);
        row.addEventListener("click", () => choose(index));
      },
    });
    this.connectControls();
    this.filter("");
  }

  columns() {
    const { layers } = this;
    const mark = (index) => (index === this.firstBad ? "▶ " : layers[index].passed === false ? "✕ " : "");
    return [
      { title: "#", kind: "number", width: 72, key: (index) => index, text: (index) => mark(index) + index },
      { title: "Source nodes", kind: "name tail", text: (index) => briefNames(layers[index].nodes) },
      { title: "Kernel", kind: "quiet", width: 140, text: (index) => layers[index].kernel },
      ...this.measures.map(({ title, hint, text, rank, share }) => ({ title, hint, text, share, key: rank, kind: "number", width: 104 })),
    ];
  }

  connectControls() {
    const menu = byId("measure");
    menu.append(...this.measures.map((measure) => html("option", { value: measure.key }, [measure.title])));
    const recolour = () => this.graph.colourBy(this.measures[menu.selectedIndex]);
    menu.addEventListener("change", recolour);
    if (this.measures.length) recolour();
    byId("layer-filter").addEventListener("input", (event) => this.filter(event.target.value));
    byId("layer-filter").addEventListener("keydown", (event) => event.key === "Enter" && this.move(1));
    this.table.pane.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      this.move(step);
    });
  }

  /** Chooses the next or the previous row of the table. */
  move(step) {
    const next = this.table.shown[this.table.shown.indexOf(this.chosen) + step];
    if (next !== undefined) this.choose(next);
  }

  totalTime(indices) {
    return indices.reduce((sum, index) => sum + this.time.values[index], 0);
  }

  filter(query) {
    const matches = matcher(query);
    const kept = this.layers.map((layer) =>
      matches([...layer.nodes, ...layer.operations, layer.kernel, layer.result, layer.passed === false ? "failed" : ""].join(" ").toLowerCase()));
    for (const view of [this.table, this.graph, ...this.charts]) view.filter((index) => kept[index]);
    const { shown } = this.table;
    const parts = [shown.length === kept.length ? `${kept.length} layers` : `${shown.length} of ${kept.length} layers`];
    if (this.time) parts.push(duration(this.totalTime(shown)));
    byId("layer-count").textContent = parts.join(", ");
  }

  choose(index) {
    if (this.chosen !== null) this.table.rowOf(this.chosen).classList.remove("chosen");
    this.chosen = index;
    this.describe(index);
    const row = this.table.rowOf(index);
    row.classList.add("chosen");
    if (row.isConnected) reveal(this.table.pane, row);
    for (const view of [this.graph, ...this.charts]) view.choose(index);
  }

  describe(index) {
    const layer = this.layers[index];
    const readers = [...this.layers.keys()].filter((other) => this.layers[other].after.includes(index));
    const links = (others) => others.filter((other) => other in this.layers).map((other) => button(`#${other}`, () => this.choose(other)));
    const total = this.time && this.totalTime([...this.layers.keys()]);
    const facts = [
      ["Operations", [layer.operations.join(", ")]],
      ["Result", [layer.result]],
      ["Largest error", layer.max_absolute_error === null ? [] : [brief(Number(layer.max_absolute_error))]],
      ["Share of time", total ? [percent(this.time.values[index] / total)] : []],
      ["Reads", links(layer.after)],
      ["Read by", links(readers)],
    ].filter(([, values]) => values.length);
    const status = index === this.firstBad ? "▶ first bad layer" : layer.passed === false ? statusLabels.failed : "";
    byId("detail").replaceChildren(
      html("div", { class: "line" }, [
        html("h2", {}, [`#${index} `, html("span", { class: "failed" }, [status])]),
        ...layer.nodes.map((node) => html("code", { class: "chip" }, [node])),
      ]),
      html("dl", { class: "facts" }, facts.map(([label, values]) => html("div", {}, [html("dt", {}, [label]), html("dd", {}, values)]))));
  }

  /** Fills the window with the panes, and starts at the first bad layer or, in a profile, the slowest. */
  open() {
    // The titles of any tables below stay in sight.
    const bottomMargin = byId("checks").firstChild ? 40 : 14;
    const panes = document.querySelector(".panes");
    panes.style.height = `calc(100vh - ${panes.getBoundingClientRect().top + scrollY + bottomMargin}px)`;
    const smallestReadable = 0.85;
    this.graph.zoom(Math.max(smallestReadable, this.graph.fittingScale()));
    this.graph.pane.scrollTop = 0;
    if (this.firstBad !== null) {
      byId("cause").firstChild.append(button(`▶ First bad layer: #${this.firstBad}`, () => this.choose(this.firstBad)));
      this.choose(this.firstBad);
    } else if (this.time && this.measures[0] === this.time) {
      this.choose(this.time.values.indexOf(largest(this.time.values)));
    }
  }
}

