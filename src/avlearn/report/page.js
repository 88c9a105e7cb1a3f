// A click on a heading sorts by it: numbers from the highest, text from A. Another click reverses that.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const isNumeric = heading.classList.contains("number");
    const before = heading.getAttribute("aria-sort");
    const sign = before === "ascending" || (!before && isNumeric) ? -1 : 1;
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const compare = (a, b) => (isNumeric ? a - b : a.localeCompare(b, undefined, { numeric: true }));
    const rows = [...table.tBodies[0].rows];
    rows.sort((a, b) => !text(a) - !text(b) || sign * compare(text(a), text(b)));
    table.tBodies[0].append(...rows);
    for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  });
}
