// The selected entry: a drawing from its root to what it holds, and the stack of one box.

/** @param {Group} group */
function showStack(group) {
  const stack = data.stacks[group.stack];
  const blocks = counted(group.blocks, "block");
  byId("stack-title").textContent = stack.allocator ? `${blocks} from ${stack.allocator}` : `${blocks}, by size`;
  const items = framesOf(group.stack).map((frame, position) => {
    const [name, place] = frameLabels(frame);
    if (frame.inlined) place.append(" (inlined)");
    const item = element("li", frame.system ? "system" : "", name, " ", place);
    if (position === stack.culprit) {
      item.classList.add("culprit");
      if (stack.source) item.append(element("code", "", stack.source));
    }
    return item;
  });
  fill(byId("stack"), items);
}

/** @param {Group} group */
function box(group, beforeSize = "") {
  const [name, place] = frameLabels(culpritOf(group));
  const blocks = element("span", "place", counted(group.blocks, "block"));
  const button = element("button", "box", name, element("b", "", beforeSize + size(group.bytes)), place, blocks);
  button.setAttribute("aria-pressed", "false");
  button.onclick = () => {
    byId("drawing").querySelector("[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
    button.setAttribute("aria-pressed", "true");
    showStack(group);
  };
  return button;
}

/** @param {Entry | undefined} entry */
function showEntry(entry) {
  byId("detail").hidden = !entry;
  if (!entry) return;
  byId("headline").textContent = entry.headline;
  byId("origin").textContent = entry.origin ?? "";

  const parts = [];
  if (entry.root) parts.push(element("div", entry.rooted ? "root named" : "root", entry.root));
  if (entry.rooted) parts.push(element("div", "arrow"));
  for (const step of entry.path) parts.push(box(step, "leads to "), element("div", "arrow"));
  const head = box(entry.head);
  head.classList.add("head");
  const structure = element("div", entry.cycle ? "cycle" : "", head);
  if (entry.held.length)
    structure.append(element("div", "arrow", "holds"), fill(element("div", "held"), entry.held.map((group) => box(group))));
  if (entry.cycle) structure.append(element("div", "loop", "cycle"));
  fill(byId("drawing"), [...parts, structure]);
  head.click();
}
