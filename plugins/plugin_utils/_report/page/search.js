// What a search means. A row matches if each term matches one of its cells.
const NAMED = ["job", "user", "account", "partition", "qos", "node"];
const MOST_NAMES = 100000;

// The names in a hostlist such as gpu[01-03,07],login1.
function expand(hostlist) {
  return (hostlist.match(/(?:[^,[\]]|\[[^[\]]*\])+/g) || []).flatMap((item) => {
    let names = [""];
    item.split(/\[([^\]]*)\]/).forEach((piece, at) => {
      const endings = at % 2 ? piece.split(",").flatMap(numbersIn) : [piece];
      names = names.length * endings.length > MOST_NAMES ? [] : names.flatMap((name) => endings.map((ending) => name + ending));
    });
    return names;
  });
}

function numbersIn(range) {
  const [first, last = first] = range.split("-");
  const length = last - first + 1;
  if (!(length > 0 && length <= MOST_NAMES)) return [];
  return Array.from({ length }, (_, step) => String(Number(first) + step).padStart(first.length, "0"));
}

// Whether a job such as 12_[3,5-20:5%2] or 12+1 is, or holds, the one that is wanted: 12, 12_10 or 12+1.
function isJob(id, wanted) {
  const [job, task] = wanted.split("_");
  if (id === wanted) return true;
  if (!id.startsWith(job) || !/[_+]/.test(id[job.length] || "")) return false;
  if (task === undefined) return true;
  const ranges = /^\d+$/.test(task) && id.match(/_\[([^%\]]*)/);
  return Boolean(ranges) && ranges[1].split(",").some((range) => {
    const [first, last = first, step = 1] = range.split(/[-:]/).map(Number);
    return first <= task && task <= last && (task - first) % step === 0;
  });
}

// A term is a word, a "phrase in quotes", or either after one of NAMED and a colon.
function termsOf(query) {
  const pattern = new RegExp(`(?:(${NAMED.join("|")}):\\s*)?(?:"([^"]*)"?|(\\S+))`, "g");
  return [...query.toLowerCase().matchAll(pattern)]
    .map(([, kind, phrase, word]) => ({ kind, text: phrase ?? word }))
    .filter(({ text }) => text)
    .map((term) => ({ ...term, nodes: new Set(term.text.includes("[") || term.kind === "node" ? expand(term.text) : []) }));
}

// `names` are those that the text stands for, where it is a hostlist or a list.
function matches(term, kind, text, names) {
  if (term.kind && term.kind !== kind) return false;
  if (!term.kind && text.includes(term.text)) return true;
  if (kind === "job") return isJob(text, term.text);
  if (kind === "node") return names.some((name) => term.nodes.has(name) || (!term.kind && name.includes(term.text)));
  return Boolean(term.kind) && names.includes(term.text);
}

function namesIn(kind, text) {
  if (kind === "node") return expand(text);
  return NAMED.includes(kind) && kind !== "job" ? text.split(",") : [];
}
