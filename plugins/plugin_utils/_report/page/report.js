"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// What the reader chose outlives a reload. A browser may refuse storage to a local file.
function remember(key, value) {
  try {
    if (value !== undefined) sessionStorage.setItem(key, value);
    return sessionStorage.getItem(key);
  } catch {
    return value;
  }
}

const root = document.documentElement;
const theme = document.getElementById("theme");
root.dataset.theme = remember("theme") || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
theme.hidden = false;
theme.onclick = () => {
  root.dataset.theme = remember("theme", root.dataset.theme === "dark" ? "light" : "dark");
};

function showAge() {
  const minutes = Math.floor((Date.now() - Date.parse(document.querySelector("time").dateTime)) / 60000);
  const age = minutes < 120 ? `${minutes} min` : minutes < 2880 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
  document.getElementById("age").textContent = minutes > 0 ? `(${age} ago)` : "";
}
showAge();
setInterval(showAge, 30000);

const natural = new Intl.Collator("en", { numeric: true }).compare;

function sort(table, index, direction) {
  const headers = all("th", table);
  const numeric = headers[index].classList.contains("number");
  const sign = direction === "ascending" ? 1 : -1;
  const rows = [...table.tBodies[0].rows].map((row) => {
    const cell = row.cells[index];
    const key = numeric ? Number(cell.dataset.value) : (cell.querySelector("summary") || cell).textContent.trim();
    return { row, key, empty: cell.classList.contains("none") };
  });
  rows.sort((a, b) => (a.empty || b.empty ? a.empty - b.empty : sign * (numeric ? a.key - b.key : natural(a.key, b.key))));
  table.tBodies[0].append(...rows.map(({ row }) => row));
  headers.forEach((header) => header.removeAttribute("aria-sort"));
  headers[index].setAttribute("aria-sort", direction);
}

for (const table of all("table")) {
  const panel = table.closest(".panel");
  const key = `sort ${location.pathname} ${panel.id}`;
  all("th", table).forEach((header, index) => {
    const [first, second] = header.classList.contains("number") ? ["descending", "ascending"] : ["ascending", "descending"];
    header.onclick = () => {
      const direction = header.getAttribute("aria-sort") === first ? second : first;
      sort(table, index, direction);
      remember(key, `${index} ${direction}`);
    };
  });
  const [index, direction] = (remember(key) || "").split(" ");
  if (direction && index < all("th", table).length) sort(table, Number(index), direction);

  if (table.tBodies[0].rows.length > 12) {
    const filter = Object.assign(document.createElement("input"), { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows" });
    filter.oninput = () => {
      const wanted = filter.value.toLowerCase();
      for (const row of table.tBodies[0].rows) row.hidden = !row.textContent.toLowerCase().includes(wanted);
    };
    panel.querySelector("h3").before(filter);
  }
}

// Pressing a state in the legend leaves only its nodes lit.
for (const map of all(".map")) {
  const buttons = all(".legend button", map);
  for (const button of buttons) {
    button.onclick = () => {
      const press = button.ariaPressed !== "true";
      buttons.forEach((other) => (other.ariaPressed = String(press && other === button)));
      for (const node of all(".cells i, .tiles > div", map)) {
        node.classList.toggle("dim", press && !node.classList.contains(button.dataset.state));
      }
    };
  }
}
