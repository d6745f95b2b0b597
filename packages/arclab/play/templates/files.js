// Opening and saving. The server checks what is opened, and the puzzle that it replaces is one undo away.
function take(name, answer) {
  notify(answer.error ?? "");
  if (!answer.error) change(() => Object.assign(state, { name, task: answer }));
}

$("#new").onclick = () => {
  const pair = () => ({ input: blank(5, 5), output: blank(5, 5) });
  take("", { train: [pair(), pair()], test: [{ input: blank(5, 5) }] });
};
$("#open").onsubmit = async (event) => {
  event.preventDefault();
  const id = new FormData(event.target).get("id").trim();
  take(id, await ask("/open", JSON.stringify({ id })));
};
$("#choose").onclick = () => $("#file").click();
$("#file").onchange = async ({ target }) => {
  const [file] = target.files, answer = await ask("/read", file);
  take(file.name.replace(/\.json$/i, ""), answer.error ? { error: `${file.name}: ${answer.error}` } : answer);
  target.value = "";
};
$("#save").onclick = () => {
  const href = `data:application/json,${encodeURIComponent(JSON.stringify(state.task))}`;
  element("a", { href, download: `${state.name || "puzzle"}.json` }).click();
};
