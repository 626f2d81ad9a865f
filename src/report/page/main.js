// The summary, and the wiring between the other parts.

function showSummary() {
  byId("title").textContent = data.title;
  byId("command").textContent = byId("command").title = data.command;
  byId("verdict").textContent = data.verdict.replace(/^./, (first) => first.toUpperCase());
  byId("verdict").className = data.tone;
  const tiles = data.amounts.map(({ label, bytes, blocks }) => {
    const parts = [element("b", "", size(bytes)), " ", element("small", "", counted(blocks, "block"))];
    const tile = element("div", "", element("dt", "", label), element("dd", "", ...parts));
    tile.title = counted(bytes, "byte");
    return tile;
  });
  fill(byId("amounts"), tiles);
  fill(byId("notes"), data.notes.map((note) => element("li", "", note)));
}

function showFindings() {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const words = () => search.value.toLowerCase().split(" ").filter(Boolean);
  /** @type {((entry: Entry) => boolean)[]} */
  let zoomFilters = [];
  const table = new EntryTable(showEntry);
  const filter = () => table.filter([...zoomFilters, ...words().map(mentions)]);
  const flame = new Flame((samples) => {
    zoomFilters = samples ? [contributesTo(samples)] : [];
    filter();
  });
  search.oninput = () => {
    flame.highlight(words());
    filter();
  };
  search.onkeydown = (event) => {
    if (event.key !== "ArrowDown" && event.key !== "Enter") return;
    event.preventDefault();
    table.moveTo(0);
  };
  document.onkeydown = (event) => {
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
    search.select();
  };
}

showSummary();
byId("findings").hidden = !data.entries.length && !data.flame.length;
showFindings();
byId("plain").remove();
byId("page").hidden = false;
