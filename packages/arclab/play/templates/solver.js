// Solving, and trying the user's program. The server escapes all that it sends as HTML.
const text = $("textarea"), TYPING_PAUSE = 200;
let socket = null, pending = null, asked = 0, isTracing = false;

function showSolver(status, { isBusy = false, canGoOn = false, share = null } = {}) {
  $("#status").textContent = status;
  $("#stop").hidden = $("progress").hidden = !isBusy;
  $("#networks").hidden = !canGoOn;
  share === null ? $("progress").removeAttribute("value") : ($("progress").value = share);
}

function stop(status) {
  if (socket) Object.assign(socket, { onclose: null, onmessage: null, onopen: null }).close();
  socket = null;
  showSolver(status);
}

function showAttempts() {
  const isStale = Boolean(state.attempts) && state.solved !== JSON.stringify(state.task);
  $("#attempts").classList.toggle("stale", isStale);
  if (isStale && !socket) showSolver("These attempts are for an earlier puzzle.");
}

function solve(start) {
  stop("");
  const task = JSON.stringify(state.task);
  socket = Object.assign(new WebSocket(`ws://${location.host}/solve`), { task });
  showSolver("Searching…", { isBusy: true });
  socket.onopen = () => socket.send(JSON.stringify({ task: JSON.parse(task), start }));
  socket.onclose = () => stop("The solver has gone: another page is using it, or the server has stopped.");
  socket.onmessage = ({ data }) => {
    const { error, stage, done, total, html, program } = JSON.parse(data);
    if (error) return stop(`Not solved: ${error}`);
    // The user's own text is never replaced, only what the solver put there.
    if (program && [state.offered, ""].includes(text.value)) edit((state.offered = program));
    Object.assign(state, { attempts: ($("#attempts").innerHTML = html), solved: task });
    keep();
    showAttempts();
    if (done < total) showSolver(stage === "search" ? "Searching further…" : "Training networks…", { isBusy: true, share: done / total });
    else if (stage === "search") showSolver("The search is done.", { canGoOn: true });
    else stop("The networks are done.");
  };
}

function mark(line, column) {
  const lines = text.value.split("\n");
  const at = line ? lines.slice(0, line - 1).join("\n").length + (line > 1) + [...lines[line - 1] ?? ""].slice(0, column - 1).join("").length : text.value.length;
  const [word] = line ? /^[\w-]+|^./.exec(text.value.slice(at)) ?? [""] : [""];
  $(".editor pre").replaceChildren(text.value.slice(0, at), line ? element("mark", {}, word || " ") : "", `${text.value.slice(at + word.length)}\n`);
  text.ariaInvalid = Boolean(line);
}

/** One request at a time, and only the answer to the latest text is shown. */
async function trace() {
  if (isTracing) return;
  const own = asked;
  isTracing = true;
  const answer = text.value.trim() ? await ask("/trace", JSON.stringify({ task: state.task, program: text.value })) : { verdict: "", html: "" };
  isTracing = false;
  if (own !== asked) return trace();
  mark(answer.line, answer.column);
  $("#verdict").textContent = answer.error ?? answer.verdict;
  $("#verdict").className = answer.error ? "missing" : "";
  $("#go-on").disabled = Boolean(answer.error) || !text.value.trim();
  $("#trace").innerHTML = answer.html ?? "";
}

function edit(program) {
  if (text.value !== program) text.value = program;
  state.program = program;
  keep();
  mark();
  asked++;
  clearTimeout(pending);
  pending = setTimeout(trace, TYPING_PAUSE);
}

$("#solve").onclick = () => solve(null);
$("#go-on").onclick = () => {
  solve(text.value);
  $("#solver").scrollIntoView();
};
$("#stop").onclick = () => stop("Stopped.");
$("#networks").onclick = () => {
  socket.send("networks");
  showSolver("Training networks…", { isBusy: true });
};
$("#attempts").onclick = ({ target }) => {
  if (!target.dataset.program) return;
  // As if typed, so that Ctrl+Z brings back what was there.
  text.focus();
  text.select();
  document.execCommand("insertText", false, (state.offered = target.dataset.program));
};
text.oninput = () => edit(text.value);
document.addEventListener("changed", () => {
  if (!socket || socket.task !== JSON.stringify(state.task)) stop("");
  showAttempts();
  edit(text.value);
});
$("#attempts").innerHTML = state.attempts;
showAttempts();
edit(state.program);
