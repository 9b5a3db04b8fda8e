// Inspection and rating. A clip is held only in this page's memory, and the server audits each playback first.
const form = document.querySelector("#listening");
const state = document.querySelector("#state");
const player = new Audio();
const clipCache = new Map();
let current = null;
let isBusy = false;

async function sendRequest(method, path, body) {
  const headers = { "X-CSRF-Token": form.csrf.value, ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(`/v1/annotation/${path}`, { method, headers, cache: "no-store", body: body && JSON.stringify(body) });
  if (response.status === 401) location.assign("/sign-in");
  if (!response.ok) throw Object.assign(new Error((await response.json()).error.message), { isStale: [404, 409].includes(response.status) });
  return response;
}

function loadClip(id) {
  if (!clipCache.has(id)) {
    const clip = sendRequest("GET", `assignments/${id}/audio`).then((response) => response.blob());
    clip.catch(() => clipCache.delete(id));
    clipCache.set(id, clip);
  }
  return clipCache.get(id);
}

async function showNextClip() {
  player.pause();
  URL.revokeObjectURL(player.src);
  const { items, done } = await (await sendRequest("POST", form.dataset.queue)).json();
  for (const id of clipCache.keys()) if (!items.some((item) => item.id === id)) clipCache.delete(id);
  items.forEach((item) => loadClip(item.id));
  [current] = items;
  form.reset();
  form.dataset.heard = "";
  form.querySelector("details")?.removeAttribute("open");
  state.focus(); // or Space would press the last button again
  form.hidden = !current;
  form.dataset.purpose = current?.purpose ?? "";
  form.dataset.clip = current?.id ?? "";
  const task = current?.purpose === "warm_up" ? "Warm-up: listen to get to know this voice." : "Press Space to listen.";
  state.textContent = `${current ? task : "There is nothing more for you just now."} You have done ${done}.`;
}

async function playClip() {
  const clip = await loadClip(current.id);
  await sendRequest("POST", `assignments/${current.id}/plays`);
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(clip);
  await player.play();
  state.textContent = current.purpose === "warm_up" ? "Playing a warm-up. Then press Enter." : "Playing. Space plays it again.";
}

async function submitAnswer(verdict) {
  const fields = Object.fromEntries(new FormData(form));
  const levels = { activation: Number(fields.activation), valence: Number(fields.valence) };
  const answer = verdict ? { verdict } : { rate: levels, warm_up: {}, inspect: { verdict: fields.verdict } }[current.purpose];
  const isRejection = answer.verdict && answer.verdict !== "accepted";
  if (!form.dataset.heard && !isRejection) throw new Error("Listen to the end first. Space plays the clip.");
  if (Object.values(answer).some((value) => !value)) throw new Error("Choose an answer in each row first.");
  player.pause();
  await sendRequest("PUT", `assignments/${current.id}`, answer);
  await showNextClip();
  if (current) await playClip();
}

async function runExclusively(step) {
  if (isBusy) return;
  form.ariaBusy = String((isBusy = true));
  try {
    await step();
  } catch (error) {
    if (error.isStale) await showNextClip().catch(() => {});
    state.textContent = error.isStale ? `Not saved: that clip was taken back, or answered in another tab. ${state.textContent}` : error.message;
  }
  form.ariaBusy = String((isBusy = false));
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  runExclusively(() => submitAnswer(event.submitter?.value));
});
form.querySelector("#play").addEventListener("click", () => (state.focus(), runExclusively(playClip)));
player.addEventListener("ended", () => (form.dataset.heard = "yes"));
document.addEventListener("keydown", (event) => {
  const onControl = event.target.matches("a, button, summary");
  if (!current || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (/^\d$/.test(event.key)) {
    const rows = [...form.querySelectorAll("fieldset")];
    if (rows.every((fieldset) => fieldset.querySelector(":checked"))) form.reset(); // typing again starts again
    const row = rows.find((fieldset) => !fieldset.querySelector(":checked"));
    const choice = row.querySelector(`[data-key="${event.key}"]`);
    if (choice) choice.checked = true, choice.focus();
  } else if (event.key === "Backspace") form.reset();
  else if (event.key === " " && !onControl) runExclusively(playClip);
  else if (event.key === "Enter" && !onControl) runExclusively(submitAnswer);
  else return;
  event.preventDefault();
});
runExclusively(showNextClip);
