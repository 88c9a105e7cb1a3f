// Joins the page's controls to its charts and tables.
const CHARTED = 20; // classes, whose names then fit on a phone
const dataOf = (section) => JSON.parse(section.querySelector(":scope > script").textContent);
const matching = (search) => {
  const wanted = search.value.trim().toLowerCase();
  return (name) => name.toLowerCase().includes(wanted);
};

function showCurves(section, data) {
  const boxes = [...section.querySelectorAll(".legend input")];
  const build = data.known ? accuracyCurves : precisionCurves;
  const redraw = chart(section.querySelector(".curves"), () => build(data, range(boxes.length).filter((k) => boxes[k].checked)));
  const paintKeys = () => boxes.forEach((box, k) => {
    box.nextElementSibling.textContent = MARKERS[k % MARKERS.length][1];
    box.nextElementSibling.style.color = seriesColour(k);
  });
  paintKeys();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", paintKeys);
  section.querySelector(".legend").addEventListener("change", redraw);
}

function showClasses(closer, data) {
  const find = (selector) => closer.querySelector(selector);
  const { classes, clips, known, seeds } = data;
  const [search, every] = [find("[type=search]"), find(".every input")];
  let method, answers, forgotten, confused;
  const redrawHistory = chart(find(".history"), () => historyMap(data, method, forgotten));
  const redrawConfusion = chart(find(".confusion"), () => confusionMap(data, answers, confused));
  find(".every").hidden = classes.length <= CHARTED;

  function update() {
    method = data.methods[find("select").selectedIndex];
    answers = method.answers.map(([truth, said, count]) => ({ truth, said, count, share: (100 * count) / seeds.length / clips[truth] }));
    const errors = answers.filter(({ truth, said }) => truth !== said).sort((a, b) => b.count - a.count || b.share - a.share);
    const takenFor = new Map(errors.toReversed().map(({ truth, said }) => [truth, classes[said]]));
    const isFound = classes.map(matching(search));
    const found = range(classes.length).filter((k) => isFound[k]);
    const byLoss = found.toSorted((a, b) => (method.lost[b] ?? -101) - (method.lost[a] ?? -101));
    const foundErrors = errors.filter(({ truth, said }) => isFound[truth] || isFound[said]);

    find("[role=status]").textContent = search.value ? `${found.length} of ${classes.length} classes match.` : "";
    fillTable(find(".class-table table"), byLoss.map((k) => [
      classes[k], known.findIndex((count) => k < count), clips[k],
      method.history[k].at(-1)?.toFixed(1), method.lost[k]?.toFixed(1), method.fell[k], takenFor.get(k),
    ]));
    fillTable(find(".pair-table table"), foundErrors.slice(0, 50).map(({ truth, said, share }) => [classes[truth], classes[said], share.toFixed(1)]));

    const some = (ranked) => [...new Set(ranked)].slice(0, every.checked ? Infinity : CHARTED).sort((a, b) => a - b);
    forgotten = some(byLoss);
    confused = some([...(found.length < CHARTED ? found : []), ...foundErrors.flatMap(({ truth, said }) => [truth, said]), ...found]);
    const which = (shown, all, few) => `The chart has ${shown.length < all ? `${shown.length} classes ${few}` : "these classes"}, in the order of learning.`;
    find(".history-note").textContent = found.length
      ? `${which(forgotten, found.length, "that it forgot most")} A row that fades to the right is a class being forgotten.`
      : "No class has that in its name.";
    find(".confusion-note").textContent = !found.length ? "" : `${foundErrors.length ? "" : "It confuses none of these classes. "}`
      + `${which(confused, classes.length, "in the commonest of these confusions")} A row is a true class and a column is an answer, so every cell off the diagonal is a mistake.`;
    for (const each of [find(".history"), find(".confusion")]) each.hidden = !found.length;
    find(".history").style.height = `${150 + 20 * Math.min(forgotten.length, 30)}px`;
    redrawHistory();
    redrawConfusion();
  }
  update();
  find(".controls").addEventListener("input", update);
}

// A frame joins the page only once it has loaded, so a copy without the folder shows no broken image.
function showMistakes(closer) {
  const select = closer.querySelector("select");
  const lists = closer.querySelectorAll(".mistakes");
  function update() {
    lists.forEach((list, k) => (list.hidden = k !== select.selectedIndex));
    for (const figure of lists[select.selectedIndex].querySelectorAll("[data-frames]")) {
      const image = Object.assign(new Image(), { src: figure.dataset.frames, alt: "Three frames of the clip" });
      delete figure.dataset.frames;
      image.onload = () => figure.prepend(image);
      image.onerror = () => (closer.querySelector(".no-frames").hidden = false);
    }
  }
  update();
  select.addEventListener("input", update);
}

function showMap(section) {
  const [data, search] = [dataOf(section), section.querySelector("[type=search]")];
  const found = () => [...new Set(data.labels)].filter(matching(search));
  const redraw = chart(section.querySelector(".map"), () => clipMap(data, search.value ? found().slice(0, CHARTED) : data.named));
  search.addEventListener("input", () => {
    const count = found().length;
    const shown = count > CHARTED ? ` The first ${CHARTED} are in colour.` : "";
    section.querySelector("[role=status]").textContent = search.value ? `Classes on the map that match: ${count}.${shown}` : "";
    redraw();
  });
}

for (const section of document.querySelectorAll(".experiment")) {
  const [data, closer] = [dataOf(section), section.querySelector(".closer")];
  showCurves(section, data);
  if (data.classes) showClasses(closer, data);
  showMistakes(closer);
}
document.querySelectorAll(".clips").forEach(showMap);
