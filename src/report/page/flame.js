// The flame graph of bytes by allocation stack, with callers above what they call.

/**
 * @typedef {object} FlameNode
 * @property {string} name
 * @property {string} look Its CSS classes.
 * @property {number} bytes
 * @property {number} depth
 * @property {FlameNode | null} parent
 * @property {Map<string, FlameNode>} children
 * @property {FlameSample[]} samples Those whose stacks end here.
 */

/** Narrower nodes, as a share of the width, wait for a zoom. */
const NARROWEST_NODE = 0.002;
const NARROWEST_LABEL = 0.02;

/**
 * @param {FlameNode | null} parent
 * @param {string} name
 * @param {string} look
 * @returns {FlameNode}
 */
function flameNode(parent, name, look) {
  const depth = parent ? parent.depth + 1 : 0;
  const node = { name, look, bytes: 0, depth, parent, children: new Map(), samples: [] };
  parent?.children.set(name, node);
  return node;
}

function buildFlameTree() {
  const root = flameNode(null, "all", "system");
  const hasTowers = new Set(data.flame.map((sample) => sample.kind)).size > 1;
  for (const sample of data.flame) {
    /** @type {{name: string, system: boolean}[]} */
    const steps = framesOf(sample.stack).reverse();
    if (hasTowers) steps.unshift({ name: `[${sample.kind}]`, system: false });
    let node = root;
    node.bytes += sample.bytes;
    for (const { name, system } of steps) {
      node = node.children.get(name) ?? flameNode(node, name, system ? "system" : sample.tone);
      node.bytes += sample.bytes;
    }
    node.samples.push(sample);
  }
  return root;
}

/** @param {FlameNode} node */
function largestFirst(node) {
  return [...node.children.values()].sort((a, b) => b.bytes - a.bytes);
}

/** @param {FlameNode} top */
function samplesBelow(top) {
  const nodes = [top];
  for (const node of nodes) for (const child of node.children.values()) nodes.push(child);
  return nodes.flatMap((node) => node.samples);
}

/**
 * A function keeps its shade wherever it appears.
 * @param {string} name
 */
function shadeOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 65521;
  return hash % 32;
}

class Flame {
  /** @param {(samples: FlameSample[] | null) => void} onZoom Gets null for the whole graph. */
  constructor(onZoom) {
    this.onZoom = onZoom;
    this.root = buildFlameTree();
    this.zoomed = this.root;
    /** @type {string[]} */
    this.words = [];
    /** @type {Map<FlameNode, HTMLElement>} In each row, from left to right. */
    this.buttons = new Map();
    byId("reset").onclick = () => this.zoom(this.root);
    byId("flame").onmouseleave = () => this.tell(this.zoomed);
    byId("flame-card").hidden = !this.root.bytes;
    this.draw();
  }

  /** @param {string[]} words In lower case. */
  highlight(words) {
    this.words = words;
    this.draw();
  }

  /** @param {FlameNode} node */
  zoom(node) {
    this.zoomed = node;
    this.draw();
    this.focus(node);
    this.onZoom(node === this.root ? null : samplesBelow(node));
  }

  /** @param {FlameNode | null | undefined} node */
  focus(node) {
    const target = node && this.buttons.get(node);
    if (!target) return;
    for (const button of this.buttons.values()) button.tabIndex = button === target ? 0 : -1;
    target.focus();
  }

  /** @param {FlameNode} node */
  describe(node) {
    const share = ((100 * node.bytes) / this.root.bytes).toFixed(1);
    return `${counted(node.bytes, "byte")} (${share}%) ${node.name}`;
  }

  /** @param {FlameNode} node */
  tell(node) {
    byId("flame-status").textContent = this.describe(node);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {FlameNode} node
   */
  press(event, node) {
    const row = [...this.buttons.keys()].filter((other) => other.depth === node.depth);
    if (event.key === "ArrowLeft") this.focus(row[row.indexOf(node) - 1]);
    else if (event.key === "ArrowRight") this.focus(row[row.indexOf(node) + 1]);
    else if (event.key === "ArrowUp") this.focus(node.parent);
    else if (event.key === "ArrowDown") this.focus(largestFirst(node).find((c) => this.buttons.has(c)));
    else if (event.key === "Escape") this.zoom(this.root);
    else return;
    event.preventDefault();
  }

  /**
   * @param {FlameNode} node
   * @param {number} left
   * @param {number} width
   */
  place(node, left, width) {
    const button = element("button", node.look, width < NARROWEST_LABEL ? "" : node.name);
    const name = node.name.toLowerCase();
    button.classList.toggle("match", !!node.parent && this.words.some((w) => name.includes(w)));
    button.classList.toggle("above", node.depth < this.zoomed.depth);
    button.style.left = `${100 * left}%`;
    button.style.width = `${100 * width}%`;
    button.style.setProperty("--row", `${node.depth}`);
    button.style.setProperty("--shade", `${shadeOf(node.name)}`);
    button.setAttribute("aria-label", this.describe(node));
    button.tabIndex = node === this.zoomed ? 0 : -1;
    button.onclick = () => this.zoom(node);
    button.onfocus = button.onmouseenter = () => this.tell(node);
    button.onkeydown = (event) => this.press(event, node);
    this.buttons.set(node, button);
  }

  draw() {
    this.buttons.clear();
    for (let node = this.zoomed.parent; node; node = node.parent) this.place(node, 0, 1);
    const queue = [{ node: this.zoomed, left: 0, width: 1 }];
    for (let { node, left, width } of queue) {
      this.place(node, left, width);
      for (const child of largestFirst(node)) {
        width = child.bytes / this.zoomed.bytes;
        if (width >= NARROWEST_NODE) queue.push({ node: child, left, width });
        left += width;
      }
    }
    const rows = queue[queue.length - 1].node.depth + 1;
    fill(byId("flame"), [...this.buttons.values()]).style.setProperty("--rows", `${rows}`);
    byId("reset").toggleAttribute("disabled", this.zoomed === this.root);
    this.tell(this.zoomed);
  }
}
