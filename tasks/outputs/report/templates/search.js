const items = JSON.parse(document.getElementById("new-items").textContent);
const [search, found, rows, more] = ["search", "found", "matches", "more"].map((id) =>
  document.getElementById(id),
);
const headings = rows.parentElement.tHead.rows[0].cells;
const FIRST_ROWS = 5;
const MORE_ROWS = 25;

// Case and accents do not count, so "amelie" finds "Amélie".
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
for (const item of items) item.words = plain(`${item.id} ${item.title} ${item.group}`);

// Only textContent ever receives the catalogue's text, so a title cannot become markup.
function addCell(row, text, className, detail) {
  const cell = Object.assign(row.insertCell(), { textContent: text, className });
  // A phone stacks the cells, and shows each one's heading beside it.
  if (cell.cellIndex) cell.dataset.label = headings[cell.cellIndex].textContent;
  if (detail) cell.append(Object.assign(document.createElement("small"), { textContent: detail }));
}

function show(limit) {
  const words = plain(search.value).split(/\s+/);
  const matches = items.filter((item) => words.every((word) => item.words.includes(word)));
  rows.replaceChildren();
  for (const item of matches.slice(0, limit)) {
    const row = rows.insertRow();
    addCell(row, item.title, "", `${item.id} · ${item.group}`);
    addCell(row, item.lists.toLocaleString("en"), "number");
    addCell(row, item.near.join("\n") || "None", "lines");
    addCell(row, item.reason, "", item.user && `For user ${item.user}`);
  }
  found.textContent = matches.length
    ? `Showing ${rows.children.length} of ${matches.length.toLocaleString("en")}`
    : "No new item matches.";
  more.hidden = matches.length <= limit;
}

search.addEventListener("input", () => show(FIRST_ROWS));
more.addEventListener("click", () => show(rows.children.length + MORE_ROWS));
show(FIRST_ROWS);
