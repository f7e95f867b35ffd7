document.addEventListener("change", ({ target }) => {
  if (!target.matches(".cases select")) return;
  for (const row of target.closest(".cases").querySelectorAll("details")) {
    row.hidden = target.value !== "" && !JSON.parse(row.dataset.slices).includes(JSON.parse(target.value));
  }
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const command = target.previousElementSibling;
  try {
    await navigator.clipboard.writeText(command.textContent);
    target.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that came over plain HTTP.
    getSelection().selectAllChildren(command);
    target.textContent = "Selected";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
