const numberColumn = (title, width, key, format, more = {}) => ({
  title, kind: "number", width, key: (item) => item[key], text: (item) => format(item[key]), ...more,
});

const inPoints = (points) => points.toFixed(2);

function showPoints(points) {
  const fastest = largest(points.map((point) => point.speedup));
  new Table(addSection("points", "Pareto set"), points, [
    { title: "Point", width: 96, text: (point) => `${points.indexOf(point) + 1}${point.chosen ? " chosen" : ""}` },
    numberColumn("Speed-up", 140, "speedup", (speedup) => `${speedup.toFixed(2)}×`, { share: (point) => point.speedup / fastest }),
    numberColumn("Loss", 80, "loss", inPoints, { hint: "Points of top-1 lost on the samples that the search used." }),
    numberColumn("Held out", 96, "held_out_loss", inPoints, { hint: "Points of top-1 lost on the other samples." }),
    { title: "Layers", kind: "text", text: (point) => point.summary },
  ]);
}

function showRanking(layers) {
  const most = largest(layers.map((layer) => layer.share)) || 1;
  new Table(addSection("ranking", "Layers by the accuracy that int8 costs"), layers, [
    { title: "Layer", kind: "name text", width: 110, text: (layer) => layer.layer },
    numberColumn("Share", 200, "share", percent, { share: (layer) => layer.share / most,
      hint: "Of the mean squared change in the samples' margins, with each layer made int8 alone." }),
    numberColumn("Points at risk", 124, "points_at_risk", inPoints, { hint: "The percentage of answers that this layer is expected to change." }),
    numberColumn("Answers lost", 124, "answers_lost", String, { hint: "Among the samples on which it was tried." }),
    { title: "Node", kind: "text", text: (layer) => layer.node },
  ]);
}

