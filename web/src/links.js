// The address holds the spec, after its #, which no server sees. So a link, a reload and Back all keep the work.

export const LONGEST = 2 * 10 ** 6; // characters, since a short link can unpack to any length
const KEY = `mdpdsl ${location.pathname}`;

async function packed(text) {
  const stream = new Blob([text]).stream().pipeThrough(new CompressionStream("deflate-raw"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

async function unpacked(code) {
  const bytes = Uint8Array.from(atob(code.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
  const reader = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw")).pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let part; !(part = await reader.read()).done; ) {
    if ((text += part.value).length > LONGEST) throw new RangeError("the spec is too long");
  }
  return text;
}

// The last edit, and the address that it was made at, which is a moment behind. A browser may refuse to store it.
export function lastEdit() {
  try {
    return JSON.parse(localStorage.getItem(KEY));
  } catch {
    return null;
  }
}

export function remember(text) {
  try {
    localStorage.setItem(KEY, JSON.stringify({ hash: location.hash, text }));
  } catch {
    // The address still has it.
  }
}

export async function hashOf(text) {
  const example = EXAMPLES.find((each) => each.text === text);
  return example ? `#example=${example.name}` : `#spec=${await packed(text)}`;
}

// The spec that the address names. Throws if the link is damaged.
export async function linked() {
  const [edit, parts] = [lastEdit(), new URLSearchParams(location.hash.slice(1))];
  if (edit && (!location.hash || edit.hash === location.hash)) return edit.text;
  if (parts.has("spec")) return unpacked(parts.get("spec"));
  return EXAMPLES.find(({ name }) => name === (parts.get("example") ?? "world_4x3")).text;
}
