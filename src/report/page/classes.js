/** More classes than this would make the matrix unreadable. */
const matrixClasses = 40;

function addSection(id, title, hint = "") {
  const pane = html("div", { id: `${id}-pane`, class: "pane" });
  const heading = html("div", { class: "line" }, [html("h2", {}, [title]), html("span", { class: "quiet" }, [hint])]);
  byId("checks").append(html("section", { id: `${id}-section` }, [heading, html("div", { class: "frame" }, [pane])]));
  return pane;
}

const countColumn = (title, count, share) =>
  ({ title, kind: "number", width: 90, key: count, text: (item) => String(count(item)), share });
const nameColumn = (title, text) => ({ title, kind: "name", text });

/** All the classes, or else those of the commonest mistakes. */
function classesToDraw(classes, mistakes) {
  if (classes.length <= matrixClasses) return classes;
  const kept = new Set();
  for (const cell of mistakes) if (kept.size + 2 <= matrixClasses) kept.add(cell.label).add(cell.prediction);
  return kept.size ? classes.filter((item) => kept.has(item.label)) : classes.slice(0, matrixClasses);
}

function showMatrix(classes, confusion, mistakes) {
  const drawn = classesToDraw(classes, mistakes);
  const counts = new Map(confusion.map((cell) => [`${cell.label} ${cell.prediction}`, cell.samples]));
  const matrix = html("div", { id: "matrix", style: `grid-template-columns: repeat(${drawn.length + 1}, auto)` }, [html("div")]);
  for (const column of drawn) matrix.append(html("div", { class: "prediction", title: column.name }, [column.name]));
  for (const row of drawn) {
    matrix.append(html("div", { class: "label", title: row.name }, [row.name]));
    for (const column of drawn) {
      const count = counts.get(`${row.label} ${column.label}`) ?? 0;
      matrix.append(html("div", {
        class: row === column ? "cell right" : "cell",
        // The root keeps rare mistakes visible.
        style: `--share: ${count && Math.round(55 * Math.sqrt(count / row.samples))}%`,
        title: `${count} of ${row.samples} labelled ${row.name} were given ${column.name}`,
      }, [count ? String(count) : ""]));
    }
  }
  const part = drawn.length < classes.length ? ` These are the ${drawn.length} most confused of ${classes.length} classes.` : "";
  addSection("matrix", "Confusion matrix", `Rows are labels, and columns are predictions.${part}`).append(matrix);
}

function showClassification({ classes, confusion, differences }) {
  const paged = { pageSize: 1000 };
  const names = new Map(classes.map((item) => [item.label, item.name]));
  const mistakes = confusion.filter((cell) => cell.label !== cell.prediction).sort((a, b) => b.samples - a.samples);
  if (confusion.length) {
    showMatrix(classes, confusion, mistakes);
    const accuracy = (item) => item.correct / item.samples;
    new Table(addSection("classes", "Accuracy by class"), classes.filter((item) => item.samples), [
      nameColumn("Class", (item) => item.name),
      countColumn("Samples", (item) => item.samples),
      countColumn("Correct", (item) => item.correct),
      { title: "Top-1", kind: "number", width: 110, key: accuracy, share: accuracy,
        text: (item) => `${(100 * accuracy(item)).toFixed(1)}%` },
    ], paged);
  }
  if (mistakes.length)
    new Table(addSection("mistakes", "Mistakes"), mistakes, [
      nameColumn("Label", (cell) => names.get(cell.label)),
      nameColumn("Prediction", (cell) => names.get(cell.prediction)),
      countColumn("Samples", (cell) => cell.samples, (cell) => cell.samples / mistakes[0].samples),
    ], paged);
  if (differences.length)
    new Table(addSection("differences", "Samples that differ"), differences, [
      { title: "Sample", kind: "name tail", text: (item) => item.source },
      nameColumn("Label", (item) => item.label),
      nameColumn("Prediction", (item) => item.prediction),
      nameColumn("The other's", (item) => item.other),
    ], paged);
}

