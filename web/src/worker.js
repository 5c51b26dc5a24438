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
  return pyodide.pyimport("mdpdsl.editing.playground").respond;
}

const jobs = [];
const turns = new MessageChannel(); // unlike a timer, it is not slowed down
let respond, isScheduled, lastWord = 0;

function report(id, activity) {
  if (performance.now() - lastWord < 300) return;
  lastWord = performance.now();
  postMessage({ id, activity });
}

function finish(job) {
  jobs.splice(jobs.indexOf(job), 1);
  job.steps?.return();
}

// One step at most is ever waiting, so that a new request is seen before the next.
function schedule() {
  if (!isScheduled) turns.port2.postMessage(null);
  isScheduled = true;
}

function advance() {
  isScheduled = false;
  const job = jobs.at(-1);
  if (!job || !respond) return;
  lastWord = performance.now();
  try {
    job.steps ??= respond(job.name, JSON.stringify(job.parameters), (activity) => report(job.id, activity));
    const { done, value } = job.steps.next();
    if (done) finish(job);
    postMessage({ id: job.id, done, change: value });
  } catch (error) {
    postMessage({ failure: error.message.trim().split("\n").at(-1), trace: error.message });
    return;
  }
  schedule();
}

turns.port1.onmessage = advance;
onmessage = ({ data }) => {
  jobs.filter(({ id }) => !data.wanted.includes(id)).forEach(finish);
  jobs.push(data);
  schedule();
  postMessage({ id: data.id });
};
start().then(
  (started) => {
    respond = started;
    postMessage({ isReady: true });
    schedule();
  },
  (error) => postMessage({ failure: `Python could not start: ${error.message}`, trace: error.message }),
);
