// The data that page.c writes, and what every part of the page needs. The scripts are joined into
// one. Text from a report is only ever put into text nodes and attributes.
"use strict";

/**
 * @typedef {"neutral" | "good" | "bad"} Tone
 * @typedef {{bytes: number, blocks: number}} Amount
 * @typedef {{name: string, place: string, inlined: boolean, system: boolean}} Frame
 * @typedef {Amount & {stack: number}} Group Blocks from one stack.
 * @typedef {{kind: string, tone: Tone, stack: number, bytes: number}} FlameSample
 *
 * @typedef {object} Stack
 * @property {string} [allocator] Absent if the stack only stands for a size.
 * @property {number[]} frames Innermost first.
 * @property {number} culprit The position in `frames` of the one to blame.
 * @property {string} [source] Its line of source.
 *
 * @typedef {object} Entry
 * @property {string} kind
 * @property {Tone} tone
 * @property {string} headline
 * @property {string} [origin]
 * @property {number} bytes Lost or retained: those of `head` and of all that it holds.
 * @property {number} blocks
 * @property {string} [root]
 * @property {boolean} rooted Whether `root` names a root, from which `path` leads to `head`.
 * @property {Group[]} path The bytes of a step include all that it leads to.
 * @property {Group} head
 * @property {Group[]} held
 * @property {boolean} cycle Whether `head` is pointed at by itself or by what it holds.
 *
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} command
 * @property {Tone} tone
 * @property {string} verdict
 * @property {string[]} notes
 * @property {(Amount & {label: string})[]} amounts
 * @property {Frame[]} frames
 * @property {Stack[]} stacks
 * @property {Entry[]} entries
 * @property {FlameSample[]} flame
 */

/** @type {PageData} */
const data = JSON.parse(byId("data").textContent ?? "");

/** @type {Frame} */
const unknownFrame = { name: "(no stack was recorded)", place: "", inlined: false, system: true };

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/**
 * Spreading a long list into one call would overflow the stack.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

/** @param {number} count */
function digits(count) {
  return count.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} one
 */
function counted(count, one, many = `${one}s`) {
  return `${digits(count)} ${count === 1 ? one : many}`;
}

/** @param {number} bytes */
function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${bytes.toFixed(unit && bytes < 100 ? 1 : 0)} ${units[unit]}`;
}

/** @param {number} stack */
function framesOf(stack) {
  const frames = data.stacks[stack].frames.map((index) => data.frames[index]);
  return frames.length ? frames : [unknownFrame];
}

/** @param {Group} group */
function culpritOf(group) {
  const stack = data.stacks[group.stack];
  return data.frames[stack.frames[stack.culprit]] ?? unknownFrame;
}

/** @param {Frame} frame */
function frameLabels(frame) {
  return [element("span", "name", frame.name), element("span", "place", frame.place)];
}
