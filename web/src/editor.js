// CodeMirror, with the colours of language/scopes.py and the help of editing/symbols.py.
import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { bracketMatching, indentService, indentUnit } from "@codemirror/language";
import { lintGutter, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { EditorState, StateEffect, StateField } from "@codemirror/state";
import { Decoration, EditorView, hoverTooltip, keymap, lineNumbers } from "@codemirror/view";
import { element } from "../../mdpdsl/render/page/explorer.js";
import { ask } from "./engine.js";

const LONGEST_COLOURED = 2000; // characters of a line
const rules = RULES.map(([pattern, scopes]) => [new RegExp(pattern, "y"), scopes]);

function* scopesOf(text) {
  for (let position = 0; position < Math.min(text.length, LONGEST_COLOURED); ) {
    let match;
    const rule = rules.find(([pattern]) => ((pattern.lastIndex = position), (match = pattern.exec(text))));
    if (!rule) position++;
    for (const [k, scope] of rule?.[1].entries() ?? []) yield [position, (position += match[k + 1].length), scope];
  }
}

const colours = EditorView.decorations.of((view) => {
  const [doc, ranges] = [view.state.doc, []];
  for (let number = doc.lineAt(view.viewport.from).number; number <= doc.lineAt(view.viewport.to).number; number++) {
    const { from, text } = doc.line(number);
    for (const [start, end, scope] of scopesOf(text)) {
      if (scope) ranges.push(Decoration.mark({ class: scope.replaceAll(".", "-") }).range(from + start, from + end));
    }
  }
  return Decoration.set(ranges);
});

const setVerdicts = StateEffect.define();
const verdicts = StateField.define({
  create: () => Decoration.none,
  update: (lines, change) => change.effects.find((effect) => effect.is(setVerdicts))?.value ?? lines.map(change.changes),
  provide: (field) => EditorView.decorations.from(field),
});

const indentation = indentService.of((context, position) => {
  const { text } = context.lineAt(position, -1);
  return context.countColumn(text, text.search(/\S|$/)) + (/^[^#]*:\s*(#.*)?$/.test(text) ? context.unit : 0);
});

// Python counts code points, where JavaScript counts UTF-16 units.
function cursorAt(state, position) {
  const line = state.doc.lineAt(position);
  return [state.doc.toString(), line.number - 1, [...line.text.slice(0, position - line.from)].length];
}

function rangeOf(doc, [number, start, end]) {
  const line = doc.line(Math.min(number + 1, doc.lines));
  const offset = (count) => line.from + [...line.text].slice(0, count).join("").length;
  return { from: offset(start), to: offset(end) };
}

async function complete(context) {
  const word = context.matchBefore(/[\p{L}_][\p{L}\p{N}_]*/u);
  if (!word && !context.explicit) return null;
  const { symbols = [] } = await ask("completions", ...cursorAt(context.state, context.pos));
  const options = symbols.map(([label, , detail, about]) => ({ label, detail: detail === label ? "" : detail, info: about || undefined }));
  return { from: word?.from ?? context.pos, options, validFor: /^[\p{L}\p{N}_]*$/u };
}

async function describe(view, position) {
  const { doc } = view.state;
  const { found } = await ask("hover", ...cursorAt(view.state, position));
  if (!found) return null;
  const [{ from, to }, [, , detail, about]] = [rangeOf(doc, found[0]), found[1]];
  return { pos: from, end: to, above: true, create: () => ({ dom: element("div", "hover", element("code", "", detail), about) }) };
}

export function goTo(view, at) {
  const { from, to } = rangeOf(view.state.doc, at);
  view.dispatch({ selection: { anchor: from, head: to }, scrollIntoView: true });
  view.focus();
}

function goToDefinition(view) {
  ask("definition", ...cursorAt(view.state, view.state.selection.main.head)).then(({ at }) => at && goTo(view, at));
  return true;
}

export function showMarks(view, marks) {
  const placed = marks.map(([at, kind, message]) => ({ ...rangeOf(view.state.doc, at), kind, message, severity: "error" }));
  const lines = placed
    .filter(({ kind }) => kind !== "error")
    .map(({ from, kind }) => Decoration.line({ class: `claim-${kind}` }).range(view.state.doc.lineAt(from).from));
  const problems = setDiagnostics(view.state, placed.filter(({ kind }) => kind !== "holds"));
  view.dispatch(problems, { effects: setVerdicts.of(Decoration.set(lines, true)) });
}

export function editorState(doc, onEdit) {
  return EditorState.create({
    doc,
    extensions: [
      [lineNumbers(), lintGutter(), history(), bracketMatching(), EditorView.lineWrapping, colours, verdicts],
      [indentUnit.of("    "), indentation, EditorState.languageData.of(() => [{ commentTokens: { line: "#" } }])],
      [autocompletion({ override: [complete], icons: false }), hoverTooltip(describe, { hideOnChange: true })],
      keymap.of([{ key: "Mod-b", run: goToDefinition }, ...defaultKeymap, ...historyKeymap, ...lintKeymap]),
      EditorView.contentAttributes.of({ "aria-label": "Spec" }),
      EditorView.updateListener.of((update) => update.docChanged && onEdit(update)),
    ],
  });
}
