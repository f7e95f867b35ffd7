for (const select of document.querySelectorAll(".cases select")) {
  select.addEventListener("change", () => {
    for (const row of select.closest(".cases").querySelectorAll("details")) {
      row.hidden = select.value !== "" && !JSON.parse(row.dataset.slices).includes(JSON.parse(select.value));
    }
  });
}
