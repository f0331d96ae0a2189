"use strict";
// A Plotly figure in a `.plot` box. It is drawn again only when the box changes size.

class Chart {
  constructor(box) {
    this.box = box;
    this.canvas = box.appendChild(make("div", { className: "canvas" }));
    new ResizeObserver(() => this.fit()).observe(box);
    Chart.all.push(this);
  }

  static all = [];

  show(figure) {
    this.figure = figure;
    return this.draw();
  }

  fit() {
    const { clientWidth, clientHeight } = this.box;
    if (this.figure && clientWidth && (clientWidth !== this.width || clientHeight !== this.height)) this.draw();
  }

  layout() {
    return this.figure.layout;
  }

  traces() {
    return structuredClone(this.figure.data);
  }

  draw() {
    [this.width, this.height] = [this.box.clientWidth, this.box.clientHeight];
    if (!this.width) return Promise.resolve();
    const layout = { ...structuredClone(this.layout()), width: this.width, height: this.height };
    const settings = { displayModeBar: false, doubleClick: false, showTips: false };
    return Plotly.react(this.canvas, this.traces(), layout, settings);
  }
}
