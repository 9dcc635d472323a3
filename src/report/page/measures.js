/**
 * A number that layers may have. `steps` divide the five colours. A `range` makes its bars logarithmic, and is fixed
 * so that one huge error does not flatten the rest.
 */
class Measure {
  constructor(layers, key, properties) {
    Object.assign(this, { key, charted: true }, properties);
    this.values = layers.map((layer) => (layer[key] === null ? null : Number(layer[key])));
    this.exists = this.values.some((value) => value !== null);
    const most = largest(this.values);
    this.low = this.range?.[0] ?? 0;
    this.high = this.range ? this.range[1] : Math.max(most, this.full ?? 0);
    this.steps ??= [1 / 16, 1 / 8, 1 / 4, 1 / 2].map((share) => Number((share * most).toPrecision(1)));
  }

  text = (index) => (this.values[index] === null ? "" : this.format(this.values[index]));

  /** NaN is the worst error, and a missing value comes below every other. */
  rank = (index) => (Number.isNaN(this.values[index]) ? Infinity : (this.values[index] ?? -1));

  level = (index) => this.steps.filter((step) => this.rank(index) > step).length;

  /** The length of a bar for the value, from 0 to 1. */
  lengthOf(value) {
    if (value <= this.low) return 0;
    return Math.min(1, this.range ? Math.log(value / this.low) / Math.log(this.high / this.low) : value / this.high);
  }

  share = (index) => this.lengthOf(this.rank(index));
}

function measuresOf(layers) {
  return [
    new Measure(layers, "share_of_bound", {
      title: "Error/bound", format: brief, range: [1e-4, 100], limit: 1, steps: [0.001, 0.01, 0.1, 0.5],
      hint: "The worst element's error on the layer's actual inputs, over what rounding allows. Above 1 fails.",
    }),
    new Measure(layers, "accumulated_error", {
      title: "Error so far", format: brief, range: [1e-8, 1], steps: [1e-6, 1e-5, 1e-4, 1e-2],
      hint: "The relative RMS error against the interpreter's own run up to this layer.",
    }),
    new Measure(layers, "ms", { title: "Time", format: duration, hint: "The layer's time in one run." }),
    new Measure(layers, "gflops", {
      title: "GFLOP/s", format: brief, charted: false, hint: "The model's arithmetic in this layer, over its time.",
    }),
    new Measure(layers, "share_of_peak", {
      title: "% of peak", format: percent, full: 1, steps: [0.2, 0.4, 0.6, 0.8],
      hint: "GFLOP/s over the peak that was measured in the same run.",
    }),
  ].filter((measure) => measure.exists);
}

