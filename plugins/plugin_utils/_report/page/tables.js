// A table's rows come from the page's data: see page_data.py. parts.html.j2 draws the first rows the same way.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const count = (number, noun) => `${number.toLocaleString("en")}${noun ? ` ${noun}${number === 1 ? "" : "s"}` : ""}`;
const natural = new Intl.Collator("en", { numeric: true }).compare;
const MORE_ROWS = 500;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// What the reader chose outlives a reload. A browser may refuse storage to a local file.
function remember(key, value) {
  try {
    if (value !== undefined) sessionStorage.setItem(key, value);
    return sessionStorage.getItem(key);
  } catch {
    return value;
  }
}

class Column {
  constructor(data) {
    Object.assign(this, data);
  }

  // The place of a row's text, or -1 where it is unknown.
  place(row) {
    return this.rows === null ? row : this.rows[this.rows.length > 1 ? row : 0];
  }

  text(row) {
    return this.texts[this.place(row)];
  }

  get searched() {
    return (this.lowered ??= this.texts.map((text) => {
      const lower = text.toLowerCase();
      return { text: lower, names: namesIn(this.kind, lower) };
    }));
  }

  // Whether each text matches. Null if none does.
  hits(term) {
    if (term.kind && term.kind !== this.kind) return null;
    const hits = this.searched.map(({ text, names }) => matches(term, this.kind, text, names));
    return hits.includes(true) ? hits : null;
  }

  get ranks() {
    if (!this.order) {
      const places = this.texts.map((_, place) => place);
      if (!this.ranked) places.sort((a, b) => natural(this.texts[a], this.texts[b]));
      this.order = [];
      places.forEach((place, rank) => (this.order[place] = rank));
    }
    return this.order;
  }
}

class Table {
  constructor(panel, data) {
    Object.assign(this, data, { panel, body: panel.querySelector("tbody") });
    this.columns = data.columns.map((column) => new Column(column));
    this.headings = this.columns.filter((column) => !column.folded);
    this.rows = this.found = Array.from({ length: this.length }, (_, row) => row);
    this.first = this.limit = this.body.rows.length;
    this.drawn = this.rows.slice(0, this.limit).join();
    this.terms = [];
    this.headers = all("th", panel);
    const key = `sort ${location.pathname} ${panel.id}`;
    this.headers.forEach((header, index) => {
      const [first, second] = this.headings[index].numeric ? ["descending", "ascending"] : ["ascending", "descending"];
      header.onclick = () => {
        const direction = header.ariaSort === first ? second : first;
        remember(key, `${index} ${direction}`);
        this.sort(index, direction);
      };
    });
    const [index, direction] = (remember(key) || "").split(" ");
    if (direction && index < this.headers.length) this.sort(Number(index), direction);
    this.draw();
  }

  // What is unknown comes last either way.
  sort(index, direction) {
    const column = this.headings[index];
    const [ranks, sign] = [column.ranks, direction === "ascending" ? 1 : -1];
    const keys = Array.from(this.rows, (_, row) => (column.place(row) < 0 ? 2 ** 31 : sign * ranks[column.place(row)]));
    this.rows = [...this.rows].sort((a, b) => keys[a] - keys[b] || a - b);
    this.headers.forEach((header, at) => (header.ariaSort = at === index ? direction : null));
    this.search(this.terms);
  }

  search(terms) {
    [this.terms, this.found, this.limit] = [terms, this.rows, this.first];
    for (const term of terms) {
      const columns = this.columns.map((column) => [column, column.hits(term)]).filter(([, hits]) => hits);
      this.found = columns.length ? this.found.filter((row) => columns.some(([column, hits]) => hits[column.place(row)])) : [];
    }
    this.draw();
  }

  draw(limit = this.limit) {
    const rows = this.found.slice(0, limit);
    this.panel.hidden = !rows.length;
    if (!rows.length) return;
    if (this.drawn !== rows.join()) this.body.replaceChildren(...rows.map((row) => this.row(row)));
    this.drawn = rows.join();
    const whole = this.length + this.omitted;
    const parts = [
      this.terms.length ? `The search leaves ${count(this.found.length)} of ${count(whole, "row")}.` : "",
      rows.length < this.found.length ? `The first ${count(rows.length)} of ${count(this.found.length)}.` : "",
      this.omitted ? `${count(this.omitted, "more row")}, not in this page.` : "",
    ];
    const note = this.panel.querySelector(".extent");
    note.replaceChildren(parts.filter(Boolean).join(" "));
    if (rows.length < this.found.length) {
      const more = element("button", "", "Show more");
      more.onclick = () => this.draw((this.limit += MORE_ROWS));
      note.append(" ", more);
    }
  }

  row(row) {
    return element("tr", "", ...this.headings.map((column) => {
      const cell = this.cell(column, row);
      cell.dataset.label = column.label;
      return cell;
    }));
  }

  cell(column, row) {
    const text = column.text(row);
    if (text === undefined) return element("td", column.numeric ? "none number" : "none", "-");
    if (column.kind === "share") {
      const bar = element("span");
      bar.style.width = `${text.replace(/[^0-9]/g, "")}%`;
      return element("td", "number share", element("span", "meter", bar), element("span", "", text));
    }
    if (column.numeric) return element("td", "number", text);
    if (column.kind === "state") return element("td", "", element("i", text.replaceAll(" ", "_")), ` ${text}`);
    const folded = this.columns.filter((other) => column.opens && other.folded && other.text(row) !== undefined);
    if (folded.length) {
      const list = folded.flatMap((other) => [element("dt", "", other.label), element("dd", "", other.text(row))]);
      return element("td", "long", element("details", "", element("summary", "", text), element("dl", "", ...list)));
    }
    return element("td", column.kind === "long" ? "long" : text.length > 32 ? "list" : "", text);
  }

  // The nodes of the jobs that were found. A job that waits has none yet, only those that it names.
  nodesOfJobs() {
    const on = this.columns[0].kind === "job" && this.headings.find((column) => column.kind === "node");
    return on ? this.found.flatMap((row) => on.searched[on.place(row)]?.names ?? []) : [];
  }
}
