/** One measure of every layer as bars, in the order in which the layers run. */
class Chart {
  constructor(measure, layers, onChoose) {
    Object.assign(this, { measure, layers, chosen: null });
    this.kept = svg("path", { class: "bars" });
    this.dimmed = svg("path", { class: "bars dimmed" });
    this.cursor = svg("line", { class: "cursor", y1: 0, y2: 1, visibility: "hidden" });
    const failed = svg("path", { class: "bars failed", d: this.outline((index) => layers[index].passed === false) });
    const attributes = { viewBox: `0 0 ${layers.length} 1`, preserveAspectRatio: "none", role: "img" };
    this.plot = svg("svg", { ...attributes, "aria-label": `${measure.title} by layer` }, [this.dimmed, this.kept, failed, this.cursor]);
    if (measure.limit) {
      const y = 1 - measure.lengthOf(measure.limit);
      this.plot.append(svg("line", { class: "limit", x1: 0, x2: layers.length, y1: y, y2: y }));
    }
    this.readout = html("span", { class: "readout quiet" });
    const top = measure.format(measure.high);
    const ends = measure.range ? [`≥ ${top}`, "log", measure.format(measure.low)] : [top, "0"];
    byId("charts").append(html("div", { class: "chart" }, [
      html("div", { class: "line" }, [html("h2", { title: measure.hint }, [measure.title]), this.readout]),
      html("div", { class: "plot" }, [html("div", { class: "axis quiet" }, ends.map((end) => html("span", {}, [end]))), this.plot]),
    ]));
    this.plot.addEventListener("click", (event) => onChoose(this.layerAt(event)));
    this.plot.addEventListener("mousemove", (event) => this.point(this.layerAt(event)));
    this.plot.addEventListener("mouseleave", () => this.point(this.chosen));
    this.filter(() => true);
  }

  outline(include) {
    const bar = (index) => `M${index + 0.1} 1v${-this.measure.share(index).toFixed(3)}h.8V1z`;
    return [...this.layers.keys()].filter(include).map(bar).join("");
  }

  /** Where bars are too thin to aim at, the tallest near the pointer. */
  layerAt(event) {
    const box = this.plot.getBoundingClientRect();
    const count = this.layers.length;
    const at = (x) => Math.min(count - 1, Math.max(0, Math.floor(((x - box.left) / box.width) * count)));
    const reach = box.width / count < 3 ? 2 : 0;
    let best = at(event.clientX - reach);
    for (let index = best; index <= at(event.clientX + reach); ++index)
      if (this.measure.rank(index) > this.measure.rank(best)) best = index;
    return best;
  }

  point(index) {
    fill(this.cursor, { x1: index + 0.5, x2: index + 0.5, visibility: index === null ? "hidden" : "visible" }, []);
    this.readout.textContent =
      index === null ? "" : `${this.measure.text(index) || "none"} at #${index} ${this.layers[index].nodes[0] ?? ""}`;
  }

  filter(keep) {
    this.kept.setAttribute("d", this.outline(keep));
    this.dimmed.setAttribute("d", this.outline((index) => !keep(index)));
  }

  choose(index) {
    this.chosen = index;
    this.point(index);
  }
}

