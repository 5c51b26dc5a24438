// The page's end of the worker. Python cannot be interrupted there, so stopping it means starting another.

const PATIENCE = 2000; // milliseconds that a new text waits for a long step, since a new worker costs about as much

const requests = new Map(); // by name, for a request replaces the one before it
let worker, isReady, lastId = 0, watchdog;

export const events = new EventTarget();
const say = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));
export const isBusy = () => [...requests.keys()].some((name) => !["completions", "hover", "definition"].includes(name));
export const isStarting = () => !isReady;

function start() {
  isReady = false;
  worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = ({ data }) => receive(data);
  worker.onerror = () => receive({ failure: "Python could not start. The page needs a web server, and a recent browser." });
}

function receive({ id, change, done, activity, failure, trace, isReady: hasStarted }) {
  const request = [...requests.values()].find(({ message }) => message.id === id);
  isReady ||= hasStarted;
  if (failure) {
    console.error(trace ?? failure);
    stop();
    say("failure", failure);
  } else if (request) {
    if (request.message.name === "answer") clearTimeout(watchdog);
    if (change) request.onChange(JSON.parse(change));
    if (done) end(request, true);
  }
  setTimeout(say, 0, "progress", activity); // once whoever waited has asked for more, so that "busy" does not flicker
}

function end(request, isComplete) {
  requests.delete(request.message.name);
  request.resolve(isComplete);
}

function discardWorker() {
  clearTimeout(watchdog);
  if (!worker) return;
  worker.onmessage = null;
  worker.terminate();
  worker = undefined;
}

function send(message) {
  if (!worker) start();
  worker.postMessage({ ...message, wanted: [...requests.values()].map((request) => request.message.id) });
}

// Calls onChange with each change that the request yields. It resolves to whether the request ran to its end.
// An answer is to a new text, so it replaces the work on the old one.
export function run(name, parameters, onChange) {
  const message = { id: ++lastId, name, parameters };
  for (const [other, request] of requests) {
    if (other === name || (name === "answer" && other !== "completions")) end(request, false);
  }
  const over = new Promise((resolve) => requests.set(name, { message, onChange, resolve }));
  send(message);
  if (name === "answer" && isReady) {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => {
      discardWorker();
      requests.forEach((request) => send(request.message));
    }, PATIENCE);
  }
  say("progress");
  return over;
}

// For a request with one step. It gives {} if it was stopped.
export async function ask(name, ...parameters) {
  let result = {};
  await run(name, parameters, (change) => (result = change));
  return result;
}

export function stop() {
  discardWorker();
  requests.forEach((request) => end(request, false));
}

export const warmUp = () => worker ?? start();
