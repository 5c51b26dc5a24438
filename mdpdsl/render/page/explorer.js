// Shows what explorer.py computed, in the markup of explorer.html. The report and the playground both use it.
// Text goes in through textContent and append, so it is never read as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

// What is shown. The controls only follow it, since a browser may restore them by itself after Back.
let data, method = 0, step = 0, selected = 0, buttons = [];

const text = (position) => data.texts[position];
const frames = () => data.methods[method].frames;
const frame = () => frames()[step];
const bracketed = (number) => (number.startsWith("−") ? `(${number})` : number);

export const isStepping = () => data !== undefined && (method > 0 || step < frames().length - 1);

// Shows new data, at the same step and state where it still has them.
export function explore(next) {
  const [wasStepping, label] = [isStepping(), data?.labels[selected]];
  const isSameBoard = JSON.stringify([data?.labels, data?.panels]) === JSON.stringify([next.labels, next.panels]);
  if (!data) listen();
  data = next;
  if (!isSameBoard) {
    selected = data.labels.includes(label) ? data.labels.indexOf(label) : data.first;
    drawStates();
  }
  byId("method").replaceChildren(...data.methods.map(({ name }) => element("option", "", name)));
  byId("hint").textContent = data.legend;
  show(wasStepping && method < data.methods.length ? method : 0, wasStepping ? step : Infinity);
  select(selected);
  if (!isSameBoard) reveal();
}

function listen() {
  byId("method").addEventListener("change", (event) => show(event.target.selectedIndex, 0));
  byId("step").addEventListener("input", (event) => show(method, event.target.valueAsNumber));
  byId("back").addEventListener("click", () => show(method, step - 1));
  byId("forward").addEventListener("click", () => show(method, step + 1));
  byId("find").addEventListener("input", () => find(false));
  byId("find").addEventListener("keydown", (event) => event.key === "Enter" && find(true));
  byId("states").addEventListener("keydown", move);
  addEventListener("pageshow", () => setTimeout(() => show(method, step)));
}

function drawStates() {
  buttons = [];
  const drawn = data.panels.length ? data.panels.map(board) : data.labels.map((_, state) => stateButton(state, true));
  byId("states").replaceChildren(...drawn);
  byId("states").className = `${data.panels.length ? "boards" : "chips"} ${buttons.length <= 30 ? "roomy" : ""}`;
  byId("state-names").replaceChildren(...data.labels.map((label) => new Option(label)));
  byId("find").hidden = buttons.length <= 30 && !data.part;
}

function stateButton(state, isLabelled) {
  const [value, marks] = [element("span", "value"), element("span")];
  const button = element("button", "", ...(isLabelled ? [element("b", "", data.labels[state])] : []), value, marks);
  button.type = "button";
  button.addEventListener("click", () => select(state));
  buttons[state] = { button, value, marks };
  return button;
}

function board(panel) {
  const heading = (label) => element("th", "", label);
  const cell = (state) => (state < 0 ? element("td") : element("td", "", stateButton(state, false)));
  const rows = panel.cells.map((states, row) => element("tr", "", heading(panel.rows[row]), ...states.map(cell)));
  const header = element("tr", "heading", heading(""), ...panel.columns.map(heading));
  return element("table", "", ...(panel.title ? [element("caption", "", panel.title)] : []), header, ...rows);
}

function show(newMethod, newStep) {
  method = newMethod;
  step = Math.max(0, Math.min(newStep, frames().length - 1));
  const { cells, marks, shades, ends, title, note } = frame();
  byId("method").selectedIndex = method;
  Object.assign(byId("step"), { max: frames().length - 1, value: step, ariaValueText: title });
  byId("title").textContent = `${title}.`;
  byId("note").textContent = note;
  byId("gap").textContent = data.methods[method].gap;
  const words = [...cells, ...marks].flatMap((position) => text(position)?.split(" ") ?? []);
  byId("states").style.setProperty("--longest", Math.min(18, Math.max(...[...words, ...data.labels].map((word) => word.length))));
  const terminal = new Set(ends);
  buttons.forEach((parts, state) => {
    const isAbsent = cells[state] < 0;
    parts.value.textContent = isAbsent ? "·" : text(cells[state]);
    parts.marks.textContent = isAbsent ? "" : text(marks[state]);
    parts.button.style.setProperty("--shade", shades[state] / 100);
    parts.button.className = isAbsent ? "absent" : `${shades[state] > 70 ? "dark" : ""} ${terminal.has(state) ? "terminal" : ""}`;
    parts.button.ariaLabel = `${data.names[state]}: ${parts.value.textContent} ${parts.marks.textContent}`;
  });
  showSums();
}

function sum([position, name, reward, outcomes, others, gain]) {
  const { q, reads, best, played, bias } = frame();
  const terms = outcomes.map(([chance, read, label]) => [
    text(chance) === "1" ? "" : `${text(chance)} × `,
    bracketed(text(reads[read])),
    element("sub", "", text(label)),
  ]);
  if (others) terms.push([`${others} more`]);
  if (data.discount !== "1" && terms.length) {
    terms[0].unshift(`${data.discount} × ${terms.length > 1 ? "[" : ""}`);
    if (terms.length > 1) terms.at(-1).push("]");
  }
  const future = terms.flatMap((term) => [" ", element("span", "term", "+ ", ...term)]); // a line breaks before a plus
  const tags = [best.includes(position) && data.best, played.includes(position) && "played"].filter(Boolean);
  return element(
    "p",
    best.includes(position) ? "action best" : "action",
    element("b", "", `Q(${text(name)}) = ${text(q[position])}`),
    ...tags.map((tag) => element("span", "tag", tag)),
    element("span", "sum", `= ${text(reward)}${bias ? ` − ${text(gain)}` : ""}`, ...future),
  );
}

function showSums() {
  const { cells, values, bias, q, rules, ends, best, played, unsummed } = frame();
  const lines = [];
  if (cells[selected] < 0) {
    lines.push(element("p", "", "This state has no value here."));
  } else {
    const value = bias ? `gain = ${text(values[selected])}, bias = ${text(bias[selected])}` : `V = ${text(values[selected])}`;
    const isOver = ends.includes(selected);
    lines.push(element("p", "", isOver ? `${value}. No decision is made here.` : value));
    if (q && !isOver) {
      const rank = ([position]) => 2 * played.includes(position) + best.includes(position);
      lines.push(...data.rules[rules][selected].toSorted((a, b) => rank(b) - rank(a)).map(sum));
    }
    if (!isOver) lines.push(element("p", "hint", q ? data.recipe : unsummed));
  }
  byId("sums").replaceChildren(element("h3", "", data.names[selected]), ...lines);
}

function select(state) {
  selected = state;
  buttons.forEach(({ button }, each) => {
    button.ariaPressed = each === state;
    button.tabIndex = each === state ? 0 : -1; // Tab passes the board in one stop, and the arrow keys move within it
  });
  showSums();
}

function find(isFinal) {
  const key = (name) => name.toLowerCase().split(/[\s,;()"]+/).filter(Boolean).join();
  const typed = key(byId("find").value);
  const state = data.labels.findIndex((label, each) => key(label) === typed || key(data.names[each]) === typed);
  byId("find").setCustomValidity(state < 0 && isFinal ? `No state here has this name. ${data.part}` : "");
  if (isFinal) byId("find").reportValidity();
  if (state < 0) return;
  select(state);
  reveal();
}

function neighbour([right, down]) {
  const from = buttons[selected].button.getBoundingClientRect();
  let nearest = data.panels.length || down ? selected : Math.min(Math.max(selected + right, 0), buttons.length - 1);
  if (nearest !== selected) return nearest;
  let least = Infinity;
  buttons.forEach(({ button }, state) => {
    const to = button.getBoundingClientRect();
    const [x, y] = [to.left + to.right - from.left - from.right, to.top + to.bottom - from.top - from.bottom];
    const [ahead, aside] = [x * right + y * down, Math.abs(x * down + y * right)];
    if (ahead > 10 && ahead + 20 * aside < least) [nearest, least] = [state, ahead + 20 * aside];
  });
  return nearest;
}

function move(event) {
  const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
  if (!direction || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  select(neighbour(direction));
  buttons[selected].button.focus();
}

// Scrolls the board alone, where scrollIntoView would move the page too.
function reveal() {
  const [inner, outer] = [buttons[selected].button, byId("states")].map((node) => node.getBoundingClientRect());
  const offset = (low, high) => (inner[low] < outer[low] + 30 || inner[high] > outer[high] ? (inner[low] + inner[high] - outer[low] - outer[high]) / 2 : 0);
  byId("states").scrollBy(offset("left", "right"), offset("top", "bottom"));
}

const PAPER_WIDTH = 680; // pixels across A4 or letter, inside the margins

// Says so above whatever is cut off on the screen, and shrinks it to fit on paper.
export function markOverflow() {
  for (const node of document.querySelectorAll(".mdpdsl table, .mdpdsl pre, .picture, .spec, #states")) {
    const sides = [node.scrollWidth > node.clientWidth + 2 && "sideways", node.scrollHeight > node.clientHeight + 8 && "down"].filter(Boolean);
    if (node.previousElementSibling?.className === "more") node.previousElementSibling.remove();
    if (sides.length) node.before(element("p", "more", `Scroll ${sides.join(" and ")} for more.`));
  }
}

addEventListener("resize", markOverflow);
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll(".mdpdsl table, #states table")) {
    table.style.setProperty("--fit", Math.min(1, PAPER_WIDTH / table.rows[0].offsetWidth));
  }
});
