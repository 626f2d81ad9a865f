// The table of entries: sorting, filtering and selection.

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} look Its CSS class. Numbers sort largest first.
 * @property {(entry: Entry) => string | number} key
 * @property {(entry: Entry) => (Node | string)[]} cell
 */

const ROWS_AT_A_TIME = 200;

/** @type {Column[]} */
const columns = [
  { title: "Bytes", look: "number", key: (e) => e.bytes, cell: (e) => [digits(e.bytes)] },
  { title: "Blocks", look: "number", key: (e) => e.blocks, cell: (e) => [digits(e.blocks)] },
  {
    title: "Allocated in",
    look: "",
    key: (e) => culpritOf(e.head).name.toLowerCase(),
    cell: (e) => frameLabels(culpritOf(e.head)),
  },
  data.entries[0]?.rooted
    ? { title: "Root", look: "", key: towerOf, cell: (e) => [element("span", "root-name", towerOf(e))] }
    : { title: "Kind", look: "kind", key: kindOf, cell: (e) => [element("span", `badge ${e.tone}`, kindOf(e))] },
];

/**
 * The `kind` of its samples in the flame graph.
 * @param {Entry} entry
 */
function towerOf(entry) {
  return entry.rooted && entry.root ? entry.root : entry.kind;
}

/** @param {Entry} entry */
function kindOf(entry) {
  return entry.cycle ? `${entry.kind}, cycle` : entry.kind;
}

/**
 * @param {string} word In lower case.
 * @returns {(entry: Entry) => boolean}
 */
function mentions(word) {
  /** @param {string} text */
  const has = (text) => text.toLowerCase().includes(word);
  const frames = data.frames.map((frame) => has(frame.name) || has(frame.place));
  const stacks = data.stacks.map((stack) => stack.frames.some((index) => frames[index]));
  return (entry) =>
    [entry.head, ...entry.held, ...entry.path].some((group) => stacks[group.stack]) ||
    has(`${kindOf(entry)} ${entry.origin ?? ""} ${entry.rooted ? entry.root : ""}`);
}

/**
 * @param {FlameSample[]} samples
 * @returns {(entry: Entry) => boolean}
 */
function contributesTo(samples) {
  const keys = new Set(samples.map((sample) => `${sample.stack} ${sample.kind}`));
  return (entry) =>
    [entry.head, ...entry.held].some((group) => keys.has(`${group.stack} ${towerOf(entry)}`));
}

class EntryTable {
  /** @param {(entry: Entry | undefined) => void} onSelect */
  constructor(onSelect) {
    this.onSelect = onSelect;
    /** In the report's own order until a column is chosen. */
    this.sorted = [...data.entries];
    this.shown = this.sorted;
    /** @type {((entry: Entry) => boolean)[]} */
    this.filters = [];
    /** @type {Entry | undefined} */
    this.selected = undefined;
    this.rows = /** @type {HTMLTableSectionElement} */ (byId("rows")).rows;
    fill(byId("columns"), columns.map((column) => this.header(column)));
    byId("rows").onkeydown = (event) => this.press(event);
    byId("more").onclick = () => this.moveTo(this.rows.length);
    this.draw();
  }

  /** @param {((entry: Entry) => boolean)[]} filters */
  filter(filters) {
    this.filters = filters;
    this.draw();
  }

  /** @param {Column} column */
  header(column) {
    const button = element("button", "", column.title);
    const header = element("th", column.look, button);
    button.onclick = () => {
      const before = header.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : column.look === "number";
      for (const other of byId("columns").children) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      this.sorted.sort((a, b) => {
        const [first, second] = descending ? [b, a].map(column.key) : [a, b].map(column.key);
        return Number(first > second) - Number(first < second);
      });
      this.draw();
    };
    return header;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const at = this.selected ? this.shown.indexOf(this.selected) : 0;
    /** @type {Record<string, number | undefined>} */
    const targets = {
      ArrowUp: at - 1,
      ArrowDown: at + 1,
      PageUp: at - 10,
      PageDown: at + 10,
      Home: 0,
      End: this.rows.length - 1,
    };
    const target = targets[event.key];
    if (target === undefined) return;
    event.preventDefault();
    this.moveTo(target);
  }

  /** @param {number} index */
  moveTo(index) {
    index = Math.max(0, Math.min(index, this.shown.length - 1));
    if (index >= this.rows.length) this.addRows();
    this.select(index);
    this.rows[index]?.focus();
  }

  /** @param {number} index */
  select(index) {
    [...this.rows].forEach((row, i) => {
      row.tabIndex = i === index ? 0 : -1;
      row.setAttribute("aria-selected", `${i === index}`);
    });
    this.selected = this.shown[index];
    this.onSelect(this.selected);
  }

  addRows() {
    const end = Math.min(this.rows.length + ROWS_AT_A_TIME, this.shown.length);
    for (let i = this.rows.length; i < end; i++) {
      const cells = columns.map((column) => element("td", column.look, ...column.cell(this.shown[i])));
      byId("rows").appendChild(element("tr", "", ...cells)).onclick = () => this.moveTo(i);
    }
    byId("more").hidden = end === this.shown.length;
  }

  draw() {
    this.shown = this.sorted.filter((entry) => this.filters.every((passes) => passes(entry)));
    const all = counted(data.entries.length, "entry", "entries");
    byId("count").textContent = this.filters.length ? `${digits(this.shown.length)} of ${all}` : all;
    byId("rows").replaceChildren();
    this.addRows();
    const at = this.selected ? this.shown.indexOf(this.selected) : 0;
    this.select(at >= 0 && at < this.rows.length ? at : 0);
  }
}
