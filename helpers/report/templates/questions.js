// Reads what helpers/report/rows.py packs. Text only ever enters the page as text nodes.
"use strict";
(async () => {
  const PAGE = 12;
  const FILTERS = ["question", "model", "mode", "rate", "trial", "quantity", "verdict"];
  const byId = (id) => document.getElementById(id);
  const heading = (name) => (name === "verdict" ? "result" : name);

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  function unpack(text) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }

  const packed = JSON.parse(byId("packed").textContent);
  const { columns, block_sizes: blockSizes, rewriting } = await unpack(packed.listing);
  const valueOf = (name, row) => columns[name].values[columns[name].codes[row]] ?? "";
  const listed = [...FILTERS, "answer", "gold"].filter((name) => name in columns);
  const selects = FILTERS.filter((name) => columns[name]?.values.length > 1).map(addFilter);
  let matches = [];
  let first = 0;
  let current = null;

  function addFilter(name) {
    const select = element("select", { id: `filter-${name}`, name, onchange: filter }, new Option("all", ""));
    columns[name].values.forEach((value, code) => select.add(new Option(value.slice(0, 90), code)));
    byId("filters").append(element("label", {}, heading(name), select));
    return select;
  }

  function filter() {
    const words = byId("search").value.trim().toLowerCase();
    const found = columns.question.values.map((text) => text.toLowerCase().includes(words));
    const chosen = selects.filter(({ value }) => value).map(({ name, value }) => [columns[name].codes, Number(value)]);
    matches = [];
    columns.question.codes.forEach((question, row) => {
      if (found[question] && chosen.every(([codes, code]) => codes[row] === code)) matches.push(row);
    });
    turnTo(0);
  }

  function turnTo(start) {
    first = start;
    const rows = matches.slice(first, first + PAGE);
    byId("rows").tBodies[0].replaceChildren(...rows.map(listRow));
    const range = `${(first + 1).toLocaleString("en")} to ${(first + rows.length).toLocaleString("en")}`;
    byId("count").textContent = rows.length ? `${range} of ${matches.length.toLocaleString("en")} rows` : "No row matches";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE >= matches.length;
    if (rows.length) byId("rows").tBodies[0].rows[0].click();
    else [current, byId("detail").hidden] = [null, true];
  }

  function listRow(row) {
    const line = element("tr", { tabIndex: 0 }, ...listed.map((name) => element("td", {}, valueOf(name, row))));
    line.onclick = () => {
      for (const other of line.parentNode.rows) other.removeAttribute("aria-current");
      line.setAttribute("aria-current", "true");
      showRow(row);
    };
    line.onkeydown = (event) => event.key === "Enter" && line.click();
    return line;
  }

  async function showRow(row) {
    current = row;
    byId("detail").setAttribute("aria-busy", "true");
    let [block, place] = [0, row];
    while (place >= blockSizes[block]) place -= blockSizes[block++];
    const texts = await unpack(packed.texts[block]);
    const replies = block < packed.replies.length ? await unpack(packed.replies[block]) : null;
    if (current !== row) return; // another row was chosen meanwhile
    const [mask, prompt] = texts.rows[place];
    showOriginal(texts);
    showMasked(texts, texts.masks[mask], row);
    showPrompt(texts, texts.prompts[prompt]);
    showReply(replies?.rows[place].map((index) => replies.strings[index]), row);
    byId("detail").hidden = false;
    byId("detail").setAttribute("aria-busy", "false");
  }

  const note = (text) => element("p", { className: "soft" }, text);

  function showOriginal({ original, gold }) {
    const shown = original ? question(original, { right: gold }, {}) : [note("This needs questions.csv.")];
    byId("original").replaceChildren(...shown);
  }

  function showMasked({ strings, words = {} }, mask, row) {
    const [hidden, ...fields] = mask ?? [null];
    const share = hidden === null ? "" : `: ${Math.round(hidden * 100)}% of words ${rewriting.includes(valueOf("mode", row)) ? "rewritten" : "hidden"}`;
    const tags = { right: Number(valueOf("gold", row)), chosen: Number(valueOf("answer", row)) };
    const shown = mask ? question(fields.map((index) => strings[index]), tags, words) : [note("This needs step4_masked.csv.")];
    byId("masked-title").textContent = `Masked at rate ${valueOf("rate", row)}${share}`;
    byId("masked").replaceChildren(...shown);
  }

  function showPrompt({ strings }, lines) {
    const missing = "This needs run.json, step2_meanings.csv and step4_masked.csv from the same run.";
    byId("prompt").replaceChildren(lines ? element("pre", {}, lines.map((index) => strings[index]).join("\n")) : note(missing));
  }

  function showReply(entry, row) {
    const [reply, reason] = entry ?? [];
    const outcome = note(`${valueOf("model", row)}: ${valueOf("verdict", row)}${reason ? `. ${reason}` : ""}`);
    const missing = entry ? "There is no text." : "Left out to keep this page small: see step5_answers.csv.";
    byId("reply").replaceChildren(reply ? element("pre", {}, reply) : note(missing), outcome);
  }

  function question([context, asked, ...options], tags, words) {
    const items = options.map((text, index) => {
      const labels = Object.keys(tags).filter((tag) => tags[tag] === index + 1);
      return element("li", {}, ...withCodes(text, words), ...labels.map((tag) => element("span", { className: "tag" }, tag)));
    });
    const paragraphs = [context, asked].filter(Boolean).map((text) => element("p", { className: "text" }, ...withCodes(text, words)));
    return [...paragraphs, element("ol", {}, ...items)];
  }

  function withCodes(text, words) {
    return text.split(new RegExp(`(<${packed.code}>)`)).map((piece, index) => {
      const word = index % 2 ? words[piece.slice(1, -1)] : undefined;
      return word === undefined ? piece : element("mark", { title: word }, piece);
    });
  }

  byId("rows").tHead.append(element("tr", {}, ...listed.map((name) => element("th", { scope: "col" }, heading(name)))));
  byId("search").oninput = filter;
  byId("previous").onclick = () => turnTo(first - PAGE);
  byId("next").onclick = () => turnTo(first + PAGE);
  filter();
})().catch((error) => {
  document.getElementById("count").textContent = `This browser could not unpack the rows: ${error.message}`;
});
