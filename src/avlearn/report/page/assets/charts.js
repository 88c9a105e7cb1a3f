// Each chart is a function from data to Plotly's traces and layout.
const MARKERS = [["circle", "●"], ["square", "■"], ["diamond", "◆"], ["triangle-up", "▲"], ["triangle-down", "▼"], ["cross", "✚"], ["star", "★"]];
const isNarrow = () => innerWidth <= 700;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const seriesColour = (k) => colour("series").split(" ").at(k % 10);
const range = (length) => Array.from({ length }, (_, k) => k);

// Plotly reads some HTML in its labels, so every name goes through this.
const asText = (name) => name.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
const shortened = (name, most) => ([...name].length > most ? `${[...name].slice(0, most - 1).join("")}…` : name);
const tickText = (name) => asText(shortened(name, isNarrow() ? 15 : 28));
const hoverText = (name) => asText(shortened(name, isNarrow() ? 30 : 80));

// A chart is drawn when it nears the screen, so that a long page opens at once. Returns a function that redraws it.
function chart(element, build) {
  let isNear = false, isStale = true;
  function draw() {
    isStale = false;
    const { traces, xaxis, yaxis, zooms, ...rest } = build();
    // On a touch screen, a drag must scroll the page.
    const fixedrange = !(zooms && matchMedia("(pointer: fine)").matches);
    const axis = { automargin: true, zeroline: false, gridcolor: colour("line"), fixedrange };
    const layout = {
      width: element.clientWidth,
      height: element.clientHeight,
      margin: { l: 30, r: 10, t: 10, b: 35 },
      font: { family: "system-ui, sans-serif", size: isNarrow() ? 11 : 13, color: colour("ink") },
      paper_bgcolor: colour("paper"),
      plot_bgcolor: colour("paper"),
      hoverlabel: { bgcolor: colour("panel"), bordercolor: colour("faint"), font: { color: colour("ink") } },
      showlegend: false,
      dragmode: fixedrange ? false : "zoom",
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, ...yaxis },
      ...rest,
    };
    Plotly.react(element, traces, layout, { displayModeBar: false, showTips: false, typesetMath: false });
  }
  function redraw() {
    isStale = true;
    if (isNear) draw();
  }
  new IntersectionObserver((entries) => {
    isNear = entries.at(-1).isIntersecting;
    if (isNear && isStale) draw();
  }, { rootMargin: "200px" }).observe(element);
  addEventListener("resize", () => element.layout?.width !== element.clientWidth && redraw());
  addEventListener("beforeprint", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  return redraw;
}

function curve(k, x, y, hovertext, line = {}) {
  const marker = { symbol: MARKERS[k % MARKERS.length][0], size: 8, maxdisplayed: 12 };
  return { x, y, hovertext, hoverinfo: "text", mode: "lines+markers", cliponaxis: false, marker, line: { color: seriesColour(k), ...line } };
}

function accuracyCurves({ known, methods }, shown) {
  const band = (k) => ({
    x: [...known, ...known.toReversed()],
    y: [...methods[k].highest, ...methods[k].lowest.toReversed()],
    mode: "none", fill: "toself", fillcolor: seriesColour(k), opacity: 0.14, hoverinfo: "skip",
  });
  const lines = shown.map((k) => {
    const { name, accuracy, dashed } = methods[k];
    const hover = accuracy.map((value, phase) => `${hoverText(name)}: ${value.toFixed(1)}%<br>Phase ${phase}, ${known[phase]} classes`);
    return curve(k, known, accuracy, hover, { dash: dashed ? "dash" : "solid" });
  });
  return {
    traces: [...(shown.length <= 5 ? shown.map(band) : []), ...lines],
    xaxis: { title: { text: "Classes learnt" }, tickvals: known.length <= 11 ? known : undefined },
    yaxis: { title: { text: "Accuracy (%)" }, range: [0, 101] },
  };
}

function precisionCurves({ chance, methods }, shown) {
  const traces = shown.map((k) => {
    const { name, precision, recall, chosen } = methods[k];
    const hover = recall.map((value, n) => `${hoverText(name)}<br>Recall ${value.toFixed(2)}, precision ${precision[n].toFixed(2)}`);
    const trace = curve(k, recall, precision, hover, { width: chosen ? 4 : 1.2 });
    return { ...trace, marker: { ...trace.marker, maxdisplayed: 4 } };
  });
  return {
    traces,
    shapes: [{ type: "line", x0: 0, x1: 1, y0: chance, y1: chance, line: { dash: "dot", color: colour("faint") } }],
    xaxis: { title: { text: "Recall" }, range: [0, 1.01] },
    yaxis: { title: { text: "Precision" }, range: [0, 1.01] },
  };
}

// Names label an axis where they fit. Pointing at a cell always gives them.
function classAxis(names, title) {
  if (names.length > (isNarrow() ? 20 : 30)) return { visible: false };
  return { tickvals: range(names.length), ticktext: names.map(tickText), title: { text: title, standoff: 6 }, ticks: "", showgrid: false };
}

function heatMap(z, text, title, xaxis, yaxis, middle = 0.5) {
  const stops = [0, middle, 1];
  const trace = {
    type: "heatmap", z, text, hoverinfo: "text", hoverongaps: false, zmin: 0, zmax: 100,
    xgap: z.length <= 30 && z[0]?.length <= 30 ? 1 : 0,
    ygap: z.length <= 30 ? 1 : 0,
    colorscale: colour("heat").split(" ").map((shade, k) => [stops[k], shade]),
    colorbar: { orientation: "h", thickness: 10, outlinewidth: 0, title: { text: title, side: "top" }, lenmode: "pixels", len: 220, x: 1, xanchor: "right" },
  };
  return { traces: [trace], xaxis, yaxis: { ...yaxis, autorange: "reversed" }, zooms: true };
}

function historyMap({ classes, known }, method, rows) {
  const z = rows.map((k) => method.history[k]);
  const text = rows.map((k) => {
    const name = hoverText(classes[k]);
    return method.history[k].map((value, phase) => `${name}<br>${value}% after phase ${phase}`);
  });
  const phases = { title: { text: "After phase" }, dtick: Math.ceil(known.length / 11), ticks: "", showgrid: false };
  return heatMap(z, text, "Accuracy (%)", phases, classAxis(rows.map((k) => classes[k]), ""));
}

function confusionMap({ classes }, answers, rows) {
  const places = new Map(rows.map((k, place) => [k, place]));
  const [z, text] = [null, ""].map((blank) => rows.map(() => rows.map(() => blank)));
  for (const { truth, said, share } of answers) {
    if (!places.has(truth) || !places.has(said)) continue;
    const verdict = truth === said ? "named correctly" : `taken for ${hoverText(classes[said])}`;
    z[places.get(truth)][places.get(said)] = share;
    text[places.get(truth)][places.get(said)] = `${hoverText(classes[truth])}<br>${share.toFixed(1)}% ${verdict}`;
  }
  const names = rows.map((k) => classes[k]);
  const across = { ...classAxis(names, "Taken for"), tickangle: -90 };
  // The low middle keeps a few percent visible among hundreds of classes.
  return heatMap(z, text, "Share of the true class (%)", across, classAxis(names, "True class"), 0.2);
}

function clipMap({ labels, points }, coloured) {
  const dots = (rows, marker) => ({
    x: rows.map((row) => points[row][0]),
    y: rows.map((row) => points[row][1]),
    hovertext: rows.map((row) => hoverText(labels[row])),
    hoverinfo: "text", mode: "markers", marker,
  });
  const rows = range(labels.length);
  const own = coloured.map((name) => rows.filter((row) => labels[row] === name));
  const traces = own.map((each, k) => ({
    ...dots(each, { color: seriesColour(k), symbol: MARKERS[k % MARKERS.length][0], size: 7, opacity: 0.85 }),
    name: tickText(coloured[k]),
  }));
  const grey = dots(rows.filter((row) => !coloured.includes(labels[row])), { color: colour("faint"), opacity: 0.3, size: 5 });
  return {
    traces: [{ ...grey, showlegend: false }, ...traces],
    showlegend: true,
    legend: isNarrow() ? { orientation: "h", y: 0, maxheight: 0.5 } : {},
    xaxis: { visible: false },
    yaxis: { visible: false },
    zooms: true,
  };
}
