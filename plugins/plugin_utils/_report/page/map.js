// The map of nodes: a search or the legend lights some up, and a cell names its node when it is pressed.
const MOST_LISTED = 48;

class NodeMap {
  constructor(panel, groups) {
    Object.assign(this, { panel, groups, found: null, state: "", list: panel.querySelector(".found") });
    const buttons = all(".legend button", panel);
    for (const button of buttons) {
      button.onclick = () => {
        this.state = this.state === button.dataset.state ? "" : button.dataset.state;
        buttons.forEach((other) => (other.ariaPressed = String(other.dataset.state === this.state)));
        this.draw();
      };
    }
    panel.onclick = ({ target }) => {
      if (target.matches(".cells i")) target.parentElement.after(this.describe([this.nodes.get(NodeMap.nameOf(target))]));
    };
  }

  static nameOf(cell) {
    return cell.title.split(": ")[0].toLowerCase();
  }

  // By name in lower case.
  get nodes() {
    if (!this.known) {
      this.known = new Map();
      for (const [hostlist, state, use] of this.groups) {
        for (const name of expand(hostlist)) this.known.set(name.toLowerCase(), { name, state, use, reason: "" });
      }
      for (const cell of all(".cells i, .tiles > div", this.panel)) {
        const reason = cell.dataset.reason ?? cell.title.split(": ").slice(1).join(": ");
        Object.assign(this.known.get(NodeMap.nameOf(cell)), { cell, reason });
      }
    }
    return this.known;
  }

  // Where no node matches itself, those of the jobs that do. Returns how many there are.
  search(terms, nodesOfJobs) {
    this.found = null;
    if (terms.length) {
      const fits = (term, name, node) =>
        matches(term, "node", name, [name]) ||
        [node.state.replaceAll("_", " "), node.reason.toLowerCase()].some((text) => matches(term, "text", text, []));
      this.found = new Set();
      this.nodes.forEach((node, name) => terms.every((term) => fits(term, name, node)) && this.found.add(node));
      if (!this.found.size) this.found = new Set(nodesOfJobs().map((name) => this.nodes.get(name)).filter(Boolean));
    }
    this.panel.hidden = this.found?.size === 0;
    if (!this.panel.hidden) this.draw();
    return this.found?.size ?? 0;
  }

  draw() {
    const isPicked = Boolean(this.found || this.state);
    const picked = isPicked ? [...(this.found ?? this.nodes.values())].filter((node) => !this.state || node.state === this.state) : [];
    const cells = new Set(picked.map((node) => node.cell).filter(Boolean));
    for (const cell of all(".hit", this.panel)) if (!cells.has(cell)) cell.classList.remove("hit");
    for (const cell of cells) if (!cell.classList.contains("hit")) cell.classList.add("hit");
    const runs = new Set([...cells].map((cell) => cell.parentElement.parentElement));
    for (const run of all(".run", this.panel)) run.hidden = isPicked && !runs.has(run);
    this.panel.classList.toggle("picking", isPicked);
    // Tiles have their names already.
    if (this.list) this.panel.append(this.describe(picked));
  }

  describe(nodes) {
    const named = nodes.slice(0, 20 * MOST_LISTED).sort((a, b) => natural(a.name, b.name)).slice(0, MOST_LISTED);
    this.list.replaceChildren(...named.map((node) => {
      const link = Object.assign(element("a", "", node.name), { href: `#q=node:${encodeURIComponent(node.name)}` });
      return element("li", "", element("i", node.state), " ", link, ` ${node.use}${node.reason && `. ${node.reason}`}`);
    }));
    if (nodes.length > named.length) this.list.append(element("li", "", `and ${count(nodes.length - named.length)} more`));
    return this.list;
  }
}
