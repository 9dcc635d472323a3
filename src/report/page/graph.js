/** Colours, zooms and marks the graph that the page already holds. */
class Graph {
  constructor(onChoose) {
    this.pane = byId("graph-pane");
    this.drawing = byId("graph");
    this.nodes = [...this.drawing.querySelectorAll(".node")];
    this.size = this.drawing.viewBox.baseVal;
    this.scale = 1;
    this.drawing.addEventListener("click", (event) => {
      const node = event.target.closest(".node");
      if (node) onChoose(Number(node.dataset.layer));
    });
    byId("zoom-in").addEventListener("click", () => this.zoom(this.scale * 1.3));
    byId("zoom-out").addEventListener("click", () => this.zoom(this.scale / 1.3));
    byId("zoom-fit").addEventListener("click", () => this.zoom(this.fittingScale()));
    const scrollBarWidth = 20;
    this.pane.parentNode.style.flexBasis = `${this.size.width + scrollBarWidth}px`;
  }

  fittingScale() {
    return Math.min(1, this.pane.clientWidth / this.size.width);
  }

  /** Keeps the middle row of the view where it is. */
  zoom(scale) {
    const middle = (this.pane.scrollTop + this.pane.clientHeight / 2) / this.scale;
    this.scale = Math.min(2, Math.max(0.1, scale));
    this.drawing.style.width = `${Math.floor(this.size.width * this.scale)}px`;
    this.drawing.style.height = `${Math.floor(this.size.height * this.scale)}px`;
    this.pane.scrollTop = middle * this.scale - this.pane.clientHeight / 2;
  }

  colourBy(measure) {
    this.nodes.forEach((node, index) => {
      node.dataset.level = measure.level(index);
      node.querySelector(".value").textContent = measure.text(index);
    });
    const labels = [`≤ ${measure.format(measure.steps[0])}`, ...measure.steps.map((step) => `> ${measure.format(step)}`)];
    byId("legend").replaceChildren(...labels.map((label, level) => html("span", { "data-level": level }, [label])));
    if (this.drawing.querySelector(".failed")) byId("legend").append(html("span", { class: "failed" }, [statusLabels.failed]));
  }

  filter(keep) {
    this.nodes.forEach((node, index) => node.classList.toggle("dimmed", !keep(index)));
  }

  choose(index) {
    for (const element of this.drawing.querySelectorAll(".chosen")) element.classList.remove("chosen");
    for (const edge of this.drawing.querySelectorAll(`[data-from="${index}"], [data-to="${index}"]`)) {
      edge.classList.add("chosen");
      // Edges share trunks, so this one has to be drawn last.
      edge.parentNode.append(edge);
    }
    this.nodes[index].classList.add("chosen");
    reveal(this.pane, this.nodes[index]);
  }
}

