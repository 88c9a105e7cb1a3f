// Sorts by the heading that is marked, if there is one. Empty cells come last.
function sortRows(table) {
  const heading = table.querySelector("th[aria-sort]");
  if (!heading) return;
  const sign = heading.ariaSort === "ascending" ? 1 : -1;
  const text = (row) => row.cells[heading.cellIndex].textContent.trim();
  const compare = heading.matches(".number") ? (a, b) => parseFloat(a) - parseFloat(b) : new Intl.Collator(undefined, { numeric: true }).compare;
  const rows = [...table.tBodies[0].rows].sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b)));
  table.tBodies[0].append(...rows);
}

function fillTable(table, rows) {
  const headings = [...table.tHead.rows[0].cells];
  table.tBodies[0].replaceChildren();
  for (const values of rows) {
    const row = table.tBodies[0].insertRow();
    headings.forEach((heading, k) => {
      const cell = Object.assign(row.insertCell(), { className: heading.className, textContent: values[k] ?? "" });
      const unit = heading.querySelector("small").textContent.match(/^(.*),/);
      cell.dataset.title = heading.firstChild.textContent + (unit ? `, ${unit[1]}` : "");
    });
  }
  table.parentElement.hidden = !rows.length;
  sortRows(table);
}

// A heading sorts numbers from the highest, and text from A. Pressing it again reverses that.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const descends = heading.ariaSort ? heading.ariaSort === "ascending" : heading.matches(".number");
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
    sortRows(heading.closest("table"));
  });
}
