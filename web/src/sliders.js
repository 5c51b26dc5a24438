// A slider for each number that a spec gives a name. It edits the text, which stays the only state that there is.
import { byId, element } from "../../mdpdsl/render/page/explorer.js";

const SETTING = /^(?:const[ \t]+([^\s=]+)[ \t]*=[ \t]*|(discount|horizon|interest)[ \t]+)(-?\d*\.?\d+(?:[ \t]*\/[ \t]*\d+)?)[ \t]*(?:#.*)?$/dgm;
const MOST_SLIDERS = 12;

const sliders = new Map();

function settings(view) {
  return [...view.state.doc.toString().matchAll(SETTING)].slice(0, MOST_SLIDERS).map((match) => {
    const [top, bottom = 1] = match[3].split("/");
    const [from, to] = match.indices[3];
    return { name: match[1] ?? match[2], written: match[3], value: top / bottom, from, to };
  });
}

function rangeFor({ name, written, value }) {
  const reach = Math.max(10, 2 * Math.abs(value));
  if (name !== "discount" && /^-?\d+$/.test(written)) return { min: value < 0 ? -reach : 0, max: reach, step: 1 };
  const places = Math.min(12, Math.max(2, written.split(".")[1]?.length ?? 0));
  const max = Math.abs(value) <= 1 ? 1 : Math.ceil(2 * Math.abs(value));
  return { min: value < 0 ? -max : 0, max, step: Number(`1e-${places}`) };
}

function slider(view, name) {
  const [input, output] = [element("input"), element("span", "number")];
  Object.assign(input, { type: "range", autocomplete: "off", ariaLabel: name });
  input.addEventListener("input", () => {
    const { from, to } = settings(view).find((setting) => setting.name === name);
    view.dispatch({ changes: { from, to, insert: input.value }, userEvent: "input.slide" });
  });
  return { input, output, label: element("label", "", element("code", "", name), input, output) };
}

// While a slider is what edits the text, its range holds still.
export function showSliders(view, isSliding) {
  const shown = settings(view).map((setting) => {
    if (!sliders.has(setting.name)) sliders.set(setting.name, slider(view, setting.name));
    const { input, output, label } = sliders.get(setting.name);
    if (!isSliding) Object.assign(input, rangeFor(setting), { value: setting.value });
    output.textContent = setting.written;
    return label;
  });
  if (!isSliding) byId("sliders").replaceChildren(...shown);
}
