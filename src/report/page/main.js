const report = JSON.parse(byId("report-data").textContent);
showChecks("outputs", "Outputs", report.outputs);
showChecks("passes", "The graph after each pass", report.passes);
if (report.points.length) showPoints(report.points);
if (report.ranking.length) showRanking(report.ranking);
if (report.cases.length) showCases(report.cases);
if (report.classification) showClassification(report.classification);
if (report.layers.length) new LayerView(report.layers, report.cause?.layer ?? null).open();
document.body.dataset.ready = "true";
