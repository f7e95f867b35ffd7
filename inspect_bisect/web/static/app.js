
const TYPING_PAUSE_MS = 250;
const POLL_MS = 1000;
const OFFLINE = "The app does not answer. Keep this page open, and ask whoever runs the app to start it again.";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// The token is now in a cookie. Leaving it out of the address keeps it out of links that people share.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

// A comment or a reason is kept in the browser until the server has it.
const keptKey = (name) => `${document.body.dataset.project} ${name}`;
const kept = {
  get: (name) => JSON.parse(localStorage.getItem(keptKey(name))),
  set: (name, value) => localStorage.setItem(keptKey(name), JSON.stringify(value)),
  forget: (name) => localStorage.removeItem(keptKey(name)),
};

function keepField(field) {
  field.value = kept.get(field.dataset.keep) ?? field.value;
  field.addEventListener("input", () => kept.set(field.dataset.keep, field.value));
}

// Names

function showName() {
  const name = localStorage.getItem("author") ?? "";
  one("#name-button").textContent = name || "Add your name";
  for (const field of all("input[name=author]")) field.value = name;
}

function askName() {
  const dialog = one("#name-dialog");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

document.addEventListener("change", ({ target }) => {
  if (target.name !== "author") return;
  localStorage.setItem("author", target.value.trim());
  showName();
});

// Forms are sent from here, so that a refusal shows beside the form and nothing typed is lost.

async function post(action, fields) {
  const options = { method: "POST", body: new URLSearchParams(fields), headers: { Accept: "text/plain" } };
  const response = await fetch(action, options).catch(() => Promise.reject(new Error(OFFLINE)));
  if (!response.ok) throw new Error(await response.text());
  return response;
}

function showProblem(place, message) {
  one(":scope > .problem", place)?.remove();
  if (!message) return;
  const problem = Object.assign(document.createElement("p"), { className: "problem text", textContent: message });
  problem.setAttribute("role", "alert");
  place.append(problem);
  problem.scrollIntoView({ block: "nearest" });
}

let saving = null;

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  if ("signed" in form.dataset && !localStorage.getItem("author") && !(await askName())) return;
  const button = event.submitter;
  const place = button?.closest("[data-problems]") ?? form;
  form.ariaBusy = "true";
  try {
    await saving; // A save that came after the submission would bring the draft back.
    const fields = new FormData(form, button);
    if (!fields.has("author")) fields.set("author", localStorage.getItem("author") ?? "");
    const response = await post(button?.getAttribute("formaction") ?? form.getAttribute("action"), fields);
    showProblem(place, "");
    for (const field of all("[data-keep]", form)) kept.forget(field.dataset.keep);
    if (response.status === 204 || response.url === location.href.split("#")[0]) location.reload();
    else location.assign(response.url);
  } catch (error) {
    showProblem(place, error.message);
  } finally {
    form.ariaBusy = null;
  }
});

// Work in progress. An element with `data-live` is fetched again until the server sends the page without it.

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function refreshPage() {
  for (let live; (live = all("[data-live][id]")).length; ) {
    // The server reads old versions only while it is asked, so there is nothing to wait for.
    await pause(one("#reading") && one("#offline").hidden ? 0 : POLL_MS);
    const response = await fetch(location.href).catch(() => null);
    one("#offline").hidden = Boolean(response?.ok);
    if (!response?.ok) continue;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const element of live) {
      const fresh = one(`[data-live]#${element.id}`, page);
      if (fresh) element.replaceChildren(...fresh.childNodes);
      // Reloading would take the cursor away from someone who is typing.
      else if (!document.activeElement.matches("input, textarea")) return location.reload();
    }
  }
}

// The editor

function startEditor(form) {
  const { id } = form.elements;
  let timer;
  let newest = 0;
  let isSaved = true;

  async function showEdits() {
    clearTimeout(timer);
    const number = ++newest;
    const html = await post("/edits", new FormData(form)).then((response) => response.text(), (error) => error);
    if (number !== newest) return;
    if (!(html instanceof Error)) {
      const fresh = new DOMParser().parseFromString(html, "text/html");
      for (const place of all("#edits, #tried")) {
        const isTypedIn = place.contains(document.activeElement) && document.activeElement.matches("textarea");
        const content = one(`#${place.id}`, fresh).innerHTML;
        if (!isTypedIn && place.shown !== content) place.innerHTML = place.shown = content;
      }
    } else if (html.message !== OFFLINE) showProblem(one("#edits"), html.message);
    if (one("#tried [data-live]")) timer = setTimeout(showEdits, POLL_MS);
  }

  // One save at a time, so that an earlier text can never arrive after a later one.
  async function save() {
    let savedAs;
    while (!isSaved) {
      isSaved = true;
      try {
        savedAs = await (await post("/drafts", new FormData(form))).text();
        if (savedAs && savedAs !== id.value) one("#draft-kept [role=status]").textContent = "Saved as a copy";
        id.value = savedAs || id.value;
        address.searchParams.set("draft", id.value);
        history.replaceState(null, "", address);
        showProblem(one("#unsaved"), "");
      } catch (error) {
        isSaved = false;
        showProblem(one("#unsaved"), `Your latest typing is not saved. ${error.message}`);
        break;
      }
    }
    one("#draft-kept").hidden = !(isSaved && savedAs);
    saving = null;
    if (!isSaved) setTimeout(() => isSaved || changed(), POLL_MS);
  }

  function changed() {
    isSaved = false;
    saving ??= save();
    clearTimeout(timer);
    timer = setTimeout(showEdits, TYPING_PAUSE_MS);
  }

  async function press(button) {
    const message = button.closest(".message");
    if ("remove" in button.dataset) message.remove();
    else if ("moveUp" in button.dataset) message.previousElementSibling.before(message);
    else if (button.id === "add-message") one("#messages").append(one("#new-message").content.cloneNode(true));
    if (message || button.id === "add-message") return changed();
    await saving;
    if (button.id === "as-text") location.search += "&as_text=1";
    if (button.id === "discard" && confirm("Discard this draft?")) {
      location.assign((await post("/discard", new FormData(form))).url);
    }
    if (button.dataset.post) {
      const fields = [...new FormData(form), [button.name, button.value]];
      showProblem(one("#try-problem"), await post(button.dataset.post, fields).then(() => "", (error) => error.message));
      showEdits();
    }
  }

  form.addEventListener("input", ({ target }) => target.name && target.name !== "case" && changed());
  form.addEventListener("click", ({ target }) => target.matches("button[type=button]") && press(target));
  addEventListener("beforeunload", (event) => (saving || !isSaved) && event.preventDefault());
  addEventListener("focus", showEdits); // Someone may have merged a change meanwhile.
  showEdits();
}

function startCasePicker(search) {
  let timer;

  async function showCases() {
    clearTimeout(timer);
    const wanted = search.value;
    const response = await fetch(`/cases?${new URLSearchParams({ search: wanted })}`).catch(() => null);
    if (wanted !== search.value) return;
    if (response?.ok) one("#cases").innerHTML = await response.text();
    if (!response?.ok || one("#cases [data-waiting]")) timer = setTimeout(showCases, POLL_MS);
  }

  search.addEventListener("input", showCases);
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  showCases();
}

document.addEventListener("DOMContentLoaded", () => {
  all("[data-keep]").forEach(keepField);
  one("#name-button").addEventListener("click", askName);
  showName();
  refreshPage();
  all("#case-search").forEach(startCasePicker);
  all("form.editor").forEach(startEditor);
});
