// The page's end of the worker. Python cannot be interrupted there, so stopping it means starting another.

const PATIENCE = 2000; // milliseconds that a new text waits for a long step, since a new worker costs about as much

const requests = new Map(); // by name, for a request replaces the one before it
let worker, isReady, lastId = 0, watchdog;

export const events = new EventTarget();
const say = (type, detail) => events.dispatchEvent(new CustomEvent(type, { detail }));
export const isRunning = (name) => requests.has(name);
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
    if (done) end(request);
  }
  say("progress", activity);
}

function end(request) {
  requests.delete(request.message.name);
  request.resolve();
}

function discardWorker() {
  clearTimeout(watchdog);
  if (!worker) return;
  worker.onmessage = null;
  worker.terminate();
  worker = undefined;
}

// Calls onChange with each change that the request yields, and resolves when it is over, for whatever reason.
export function run(name, parameters, onChange) {
  requests.get(name)?.resolve();
  if (!worker) start();
  const message = { id: ++lastId, name, parameters };
  worker.postMessage(message);
  if (name === "answer") {
    clearTimeout(watchdog);
    if (isReady) watchdog = setTimeout(() => {
      [...requests.values()].filter((request) => request.message !== message).forEach(end);
      discardWorker();
      start();
      worker.postMessage(message);
    }, PATIENCE);
  }
  const over = new Promise((resolve) => requests.set(name, { message, onChange, resolve }));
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
  [...requests.values()].forEach(end);
}

export const warmUp = () => worker ?? start();
