// All that the user has made. It is in the browser's storage after every change, so a reload loses nothing.
const $ = (selector) => document.querySelector(selector);
const MOST_UNDONE = 50;
const blank = (rows, columns) => Array.from({ length: rows }, () => Array(columns).fill(0));

let state = { name: FIRST.name, task: FIRST.task, past: [], future: [], program: "", attempts: "", solved: "" };
try {
  const stored = JSON.parse(localStorage.getItem("arclab playground 1"));
  if (stored) state = stored;
} catch {
  notify("The browser keeps nothing for this page, so save your puzzle before you leave.");
}

function notify(text) {
  $("#notice").textContent = text;
  $("#notice").hidden = !text;
}

function keep() {
  try {
    localStorage.setItem("arclab playground 1", JSON.stringify(state));
  } catch {
    notify("The browser can't keep this puzzle, so save it before you leave.");
  }
}

const snapshot = () => JSON.stringify([state.name, state.task]);

/** Ends a change that began at the snapshot `before`, as one step that can be undone. */
function commit(before) {
  if (before !== snapshot()) Object.assign(state, { past: [...state.past, before].slice(-MOST_UNDONE), future: [] });
  keep();
  document.dispatchEvent(new Event("changed"));
}

function change(edit) {
  const before = snapshot();
  edit();
  commit(before);
}

function travel(from, to) {
  if (!state[from].length) return;
  state[to].push(snapshot());
  [state.name, state.task] = JSON.parse(state[from].pop());
  commit(snapshot());
}

/** Gives the server's answer, which has an `error` if it refused. */
async function ask(path, body) {
  try {
    return await (await fetch(path, { method: "POST", body })).json();
  } catch {
    return { error: "the playground's server doesn't answer; start `arclab play` again" };
  }
}

// A task that the command named comes once. The earlier puzzle is one undo away.
if (FIRST.name && state.launch !== FIRST.launch) change(() => Object.assign(state, FIRST));
