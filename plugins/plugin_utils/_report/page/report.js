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

// A refresh by <meta> would go back to the address that the page was opened with, and lose the search.
if (root.dataset.refresh) setTimeout(() => location.reload(), Math.min(root.dataset.refresh * 1000, 2 ** 31 - 1));

async function readData() {
  const { textContent, type } = document.getElementById("data");
  if (type === "application/json") return JSON.parse(textContent);
  const bytes = Uint8Array.from(atob(textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// Links to the exact search for a word that is somebody's whole name.
function exactSearches(terms, tables) {
  if (terms.length !== 1 || terms[0].kind) return [];
  const columns = tables.filter((table) => table.found.length).flatMap((table) => table.columns);
  const isNamed = (kind) => columns.some((column) => column.kind === kind && column.hits(termsOf(`${kind}:${terms[0].text}`)[0]));
  return NAMED.filter(isNamed).map((kind) =>
    Object.assign(element("a", "", `Only the ${kind} ${terms[0].text}`), { href: `#q=${kind}:${encodeURIComponent(terms[0].text)}` }),
  );
}

function start(data) {
  const tables = Object.entries(data.tables).map(([id, table]) => new Table(document.getElementById(id), table));
  const maps = Object.entries(data.maps).map(([id, groups]) => new NodeMap(document.getElementById(id), groups));
  const box = document.getElementById("search");
  const outcome = document.getElementById("outcome");

  function search(query) {
    const terms = termsOf(query);
    root.classList.toggle("searching", terms.length > 0);
    tables.forEach((table) => table.search(terms));
    const rows = tables.reduce((sum, table) => sum + table.found.length, 0);
    let nodes = 0;
    for (const map of maps) {
      const own = tables.filter((table) => table.panel.closest("article") === map.panel.closest("article"));
      nodes += map.search(terms, () => own.flatMap((table) => table.nodesOfJobs()));
    }
    const findings = all(".attention li");
    findings.forEach((item) => (item.hidden = !terms.every((term) => matches(term, "text", item.textContent.toLowerCase(), []))));
    const found = [[rows, "row"], [nodes, "node"], [findings.filter((item) => !item.hidden).length, "finding"]];
    const counts = found.filter(([number]) => number).map((pair) => count(...pair)).join(", ");
    for (const link of all(".sections a")) {
      const panel = document.getElementById(link.hash.slice(1));
      link.hidden = panel.hidden || (terms.length > 0 && panel.matches(".drawn"));
    }
    const said = counts ? `Showing only what matches \u201c${query.trim()}\u201d: ${counts}.` : `Nothing matches \u201c${query.trim()}\u201d.`;
    const clear = Object.assign(element("a", "", "Show everything"), { href: "#q=" });
    outcome.replaceChildren(...(terms.length ? [element("span", "", said), ...exactSearches(terms, tables), clear] : []));
  }

  function searchFromAddress() {
    const query = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
    if (query === box.value) return;
    search((box.value = query));
    (document.getElementById(location.hash.slice(1)) ?? root).scrollIntoView();
  }

  box.parentElement.hidden = false;
  box.oninput = () => {
    search(box.value);
    history.replaceState(null, "", box.value ? `#q=${encodeURIComponent(box.value).replaceAll("%3A", ":")}` : "#");
    root.scrollIntoView();
  };
  box.value = "";
  searchFromAddress();
  addEventListener("hashchange", searchFromAddress);
  // Going to a section keeps the search, unless the search hides that section.
  addEventListener("click", (event) => {
    const section = box.value && document.getElementById(event.target.closest("a")?.hash.slice(1));
    if (section?.offsetParent) {
      event.preventDefault();
      section.scrollIntoView();
    }
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== box) {
      event.preventDefault();
      box.focus();
    }
  });
  addEventListener("beforeprint", () => tables.forEach((table) => table.draw(Math.max(table.limit, MORE_ROWS))));
  addEventListener("afterprint", () => tables.forEach((table) => table.draw()));
}

readData().then(start);
