// Runs mdpdsl.editing.playground in Pyodide, a step at a time and the newest request first.
import { loadPyodide } from "pyodide";
import createPyodideModule from "pyodide/pyodide.asm.mjs";
import startPython from "./start.py";

async function fetchArchive(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name} is missing`);
  return new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

// The format is pack.py's.
function unpack(FS, archive) {
  const bytes = new Uint8Array(archive);
  let position = bytes.indexOf(10) + 1;
  for (const [path, size] of JSON.parse(new TextDecoder().decode(bytes.subarray(0, position)))) {
    FS.mkdirTree(path.slice(0, path.lastIndexOf("/")), 0o700);
    FS.writeFile(path, bytes.subarray(position, (position += size)), { canOwn: true });
  }
}

async function start() {
  const indexURL = new URL(".", location.href).href;
  const [pyodide, archive] = await Promise.all([loadPyodide({ indexURL, createPyodideModule }), fetchArchive("packages.bin")]);
  unpack(pyodide.FS, archive);
  pyodide.globals.set("fetch_now", (name) => {
    const request = new XMLHttpRequest();
    request.open("GET", name, false);
    request.responseType = "arraybuffer";
    request.send();
    pyodide.FS.writeFile(`/${name}`, new Uint8Array(request.response));
  });
  pyodide.runPython(startPython);
  return pyodide.pyimport("mdpdsl.editing.playground").steps_of;
}

const jobs = [];
const turns = new MessageChannel(); // unlike a timer, it is not slowed down
let stepsOf, lastWord = 0;

function report(id, activity) {
  if (performance.now() - lastWord < 300) return;
  lastWord = performance.now();
  postMessage({ id, activity });
}

function finish(job) {
  jobs.splice(jobs.indexOf(job), 1);
  job.steps?.return();
}

function advance() {
  const job = jobs.at(-1);
  if (!job || !stepsOf) return;
  lastWord = performance.now();
  try {
    job.steps ??= stepsOf(job.name, JSON.stringify(job.parameters), (activity) => report(job.id, activity));
    const { done, value } = job.steps.next();
    if (done) finish(job);
    postMessage({ id: job.id, done, change: value });
  } catch (error) {
    postMessage({ failure: error.message.trim().split("\n").at(-1), trace: error.message });
    return;
  }
  turns.port2.postMessage(null);
}

turns.port1.onmessage = advance;
onmessage = ({ data }) => {
  jobs.filter(({ name }) => name === data.name).forEach(finish);
  if (jobs.push(data) === 1) turns.port2.postMessage(null);
  postMessage({ id: data.id });
};
start().then(
  (started) => {
    stepsOf = started;
    postMessage({ isReady: true });
    advance();
  },
  (error) => postMessage({ failure: `Python could not start: ${error.message}`, trace: error.message }),
);
