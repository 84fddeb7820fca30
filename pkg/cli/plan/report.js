const table = document.getElementById("workloads");
if (table) {
  const body = table.tBodies[0], titles = [...table.tHead.rows[0].cells];
  const filter = document.getElementById("filter");
  filter.hidden = false;
  filter.addEventListener("input", () => {
    const words = filter.value.toLowerCase().split(/\s+/);
    for (const row of body.rows) row.hidden = !words.every(word => row.cells[0].textContent.toLowerCase().includes(word));
  });
  titles.forEach((title, column) => {
    const button = document.createElement("button");
    button.append(...title.childNodes);
    title.append(button);
    button.addEventListener("click", () => {
      const sorted = title.getAttribute("aria-sort"), rises = sorted ? sorted === "descending" : column === 0;
      titles.forEach(other => other.removeAttribute("aria-sort"));
      title.setAttribute("aria-sort", rises ? "ascending" : "descending");
      const compare = (a, b) => column ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
      const rows = [...body.rows].sort((a, b) => compare(a.cells[column], b.cells[column]) * (rises ? 1 : -1));
      body.replaceChildren(...rows);
    });
  });
}
