// The playground's page. HTML comes only from mdpdsl's own writers, which escape every text from a spec.
import { EditorView } from "@codemirror/view";
import { byId, element, explore, isStepping, markOverflow } from "../../mdpdsl/render/page/explorer.js";
import { editorState, goTo, showMarks } from "./editor.js";
import * as engine from "./engine.js";
import { LONGEST, hashOf, lastEdit, linked, remember } from "./links.js";
import { showSliders } from "./sliders.js";

const PAUSE = 80; // milliseconds without typing, before solving
const LONGER_PAUSE = 400; // before the claims are checked, and the address changes

engine.warmUp();
const view = new EditorView({ parent: byId("editor") });
const spec = () => view.state.doc.toString();
let solving, linking;

function open(text) {
  clearTimeout(linking);
  view.setState(editorState(text, edited));
  changed(false);
}

// Back leads to the text before.
async function visit(text) {
  await link();
  history.pushState(null, "", await hashOf(text));
  open(text);
}

function edited(update) {
  remember(spec());
  clearTimeout(linking);
  linking = setTimeout(link, LONGER_PAUSE);
  changed(update.transactions.some((transaction) => transaction.isUserEvent("input.slide")));
}

function changed(isSliding) {
  showSliders(view, isSliding);
  byId("examples").value = EXAMPLES.find(({ text }) => text === spec())?.name ?? "";
  byId("last-edit").hidden = [undefined, spec()].includes(lastEdit()?.text);
  byId("answer").classList.add("stale");
  for (const id of ["marking", "checked"]) byId(id).replaceChildren();
  clearTimeout(solving);
  solving = setTimeout(solve, PAUSE);
  showProgress();
}

async function link() {
  clearTimeout(linking);
  const { doc } = view.state;
  const hash = await hashOf(spec());
  if (doc !== view.state.doc) return;
  history.replaceState(null, "", hash);
  if (lastEdit()?.text === spec()) remember(spec());
}

// Resolves to the request's changes, or to null if it was stopped or the text has changed.
async function request(name, ...parameters) {
  const [{ doc }, changes] = [view.state, {}];
  const isComplete = await engine.run(name, [spec(), ...parameters], (change) => {
    Object.assign(changes, change);
    if (doc === view.state.doc) show(change);
  });
  return isComplete && doc === view.state.doc ? changes : null;
}

// A step of Python cannot be cut short, so the slower work waits to see whether the typing goes on.
async function solve(isInsistent = false) {
  solving = undefined;
  const { summary, hasQuickSteps } = (await request("answer", isInsistent)) ?? {};
  if (!summary) return;
  solving = setTimeout(async () => {
    solving = undefined;
    if (isStepping() && !(await request("steps"))) return;
    if ((await request("claims")) && hasQuickSteps && !isStepping()) request("steps");
  }, isStepping() ? 0 : LONGER_PAUSE);
  showProgress();
}

function showProgress(activity) {
  const isBusy = Boolean(solving) || engine.isBusy();
  byId("status").textContent = !isBusy ? "" : engine.isStarting() ? "Starting Python…" : `Working… ${activity ?? ""}`;
  byId("stop").disabled = !isBusy || engine.isStarting();
  byId("output").ariaBusy = isBusy;
}

function notify(message, offersSolving = false) {
  byId("notice").hidden = !message;
  byId("notice-text").textContent = message;
  byId("solve").hidden = !offersSolving;
}

function show(change) {
  if (change.marks) showMarks(view, change.marks);
  if (change.refusal ?? change.large) notify(change.refusal ?? change.large, !change.refusal);
  if (change.summary) {
    notify(change.shortfall);
    Object.assign(byId("answer"), { hidden: false, className: "" });
    byId("verdict").classList.add("stale");
    byId("summary").textContent = change.summary;
    byId("values").innerHTML = change.values;
    byId("sheet").placeholder = change.headings;
    const chosen = byId("exercise").value;
    const policies = change.policies.map((name) => new Option(`the values of policy ${name}`, name, false, name === chosen));
    byId("exercise").replaceChildren(new Option("optimal values and actions", ""), ...policies);
    byId("explorer").classList.toggle("stale", isStepping()); // until its step has been worked out again
    byId("work-out").hidden = change.hasQuickSteps;
  }
  if (change.explorer && !isStepping()) explore(change.explorer);
  if ("diagram" in change) byId("diagram").innerHTML = change.diagram;
  if (change.verdicts) showVerdicts(change.verdicts);
  if (change.steps) {
    byId("explorer").classList.remove("stale");
    byId("work-out").hidden = true;
    explore(change.steps);
  }
  if (change.summary ?? change.steps) markOverflow();
}

function showVerdicts(verdicts) {
  const failed = verdicts.filter(([, kind]) => kind !== "holds");
  const items = failed.map(([at, , message]) => {
    const button = element("button", "link", `Line ${at[0] + 1}`);
    button.addEventListener("click", () => goTo(view, at));
    return element("li", "", button, `: ${message}`);
  });
  const claims = `${verdicts.length} claim${verdicts.length === 1 ? "" : "s"}`;
  const summary = failed.some(([, kind]) => kind === "error")
    ? "A claim cannot be judged."
    : failed.length
      ? `${failed.length} of ${claims} fail${failed.length === 1 ? "s" : ""}.`
      : `${claims} hold${verdicts.length === 1 ? "s" : ""}.`;
  Object.assign(byId("verdict"), { hidden: !verdicts.length, className: `verdict ${failed.length ? "failed" : "ok"}` });
  byId("verdict").replaceChildren(element("p", "", summary), element("ul", "", ...items));
}

async function fill(id, name, ...parameters) {
  const { doc } = view.state;
  const { html = "", refusal } = await engine.ask(name, spec(), ...parameters);
  if (doc !== view.state.doc) return;
  byId(id).innerHTML = html;
  if (refusal) byId(id).append(element("pre", "refusal", refusal));
  markOverflow();
}

function download(name, content) {
  const link = Object.assign(element("a"), { download: name, href: URL.createObjectURL(new Blob([content])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function follow() {
  try {
    open(await linked());
  } catch {
    view.setState(editorState("", edited));
    showSliders(view, false);
    byId("answer").hidden = true;
    notify("This link is damaged, or holds too long a spec. Ask for it again, or choose an example.");
  }
}

engine.events.addEventListener("progress", ({ detail }) => showProgress(detail));
engine.events.addEventListener("failure", ({ detail }) => notify(`This could not be done here.\n${detail}`, true));

for (const [book, entries] of Map.groupBy(EXAMPLES, (example) => example.book)) {
  const options = entries.map(({ name, title }) => new Option(title, name));
  byId("examples").append(Object.assign(element("optgroup", "", ...options), { label: book }));
}
byId("examples").addEventListener("change", ({ target: { value } }) => {
  visit(EXAMPLES.find(({ name }) => name === value)?.text ?? lastEdit().text);
});
byId("open").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", async ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that the same file can be opened again
  if (file.size > LONGEST) return notify(`${file.name} is too long for the playground.`);
  try {
    visit(new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()));
  } catch {
    notify(`${file.name} cannot be read as UTF-8. Save it in that encoding, or paste its text.`);
  }
});
byId("share").addEventListener("click", async () => {
  await link();
  try {
    await navigator.clipboard.writeText(location.href);
    byId("status").textContent = "The link is copied.";
  } catch {
    byId("status").textContent = "Copy the link from the address bar.";
  }
});
byId("work-out").addEventListener("click", () => request("steps"));
byId("stop").addEventListener("click", () => {
  solving = clearTimeout(solving);
  engine.stop();
  engine.warmUp();
  notify("Stopped.", true);
  showProgress();
});
byId("solve").addEventListener("click", () => {
  notify("");
  solve(true);
});
byId("save").addEventListener("click", () => download("spec.mdp", spec()));
for (const [format, name] of [["csv", "values.csv"], ["latex", "values.tex"]]) {
  byId(format).addEventListener("click", async () => {
    const { content } = await engine.ask("export", spec(), format);
    if (content) download(name, content);
  });
}
byId("cross-check").addEventListener("click", () => fill("checked", "cross_check"));
byId("mark").addEventListener("submit", (event) => {
  event.preventDefault();
  fill("marking", "mark", byId("sheet").value, byId("exercise").value || null, byId("sweeps").value ? byId("sweeps").valueAsNumber : null);
});
byId("checked").addEventListener("click", (event) => {
  const target = event.target.closest("a")?.hash;
  if (!target) return;
  event.preventDefault(); // the address holds the spec, so it cannot hold an anchor too
  document.querySelector(target).scrollIntoView();
});
addEventListener("popstate", follow);
follow();
