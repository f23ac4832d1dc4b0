for (const button of document.querySelectorAll(".results th button")) {
  button.addEventListener("click", () => {
    const header = button.parentElement;
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.ariaSort = sign > 0 ? "ascending" : "descending";

    const isNumber = header.classList.contains("number");
    const valueOf = (row) => row.cells[header.cellIndex].dataset.value ?? row.cells[header.cellIndex].textContent;
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    const sorted = [...body.rows].map((row) => [valueOf(row), row]).sort(([a], [b]) => {
      // Empty cells come last in both directions.
      if (a === "" || b === "") return (a === "") - (b === "");
      return sign * (isNumber ? a - b : compare(a, b));
    });
    for (const [, row] of sorted) body.append(row);
  });
}
