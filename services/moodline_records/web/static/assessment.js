// Shows running totals, advances the focus after each item, and keeps the session alive until the form is saved.
const form = document.querySelector("form:has(.scale)");
const allItems = [...form.querySelectorAll("input[data-item]")];

for (const scale of document.querySelectorAll(".scale")) {
  const items = [...scale.querySelectorAll("input[data-item]")];
  const total = scale.querySelector("input[data-total]");
  const showTotal = () => {
    const filledItems = items.filter((item) => item.value !== "");
    const invalidItem = filledItems.find((item) => !item.validity.valid);
    const sum = filledItems.reduce((sum, item) => sum + (item.value === item.dataset.adds0 ? 0 : Number(item.value)), 0);
    scale.querySelector("output").value = invalidItem
      ? `Item ${items.indexOf(invalidItem) + 1} is out of range`
      : filledItems.length ? `Total ${sum}, from ${filledItems.length} of ${items.length} items` : `Total ${total.value || "not given"}`;
  };
  scale.addEventListener("input", showTotal);
  scale.addEventListener("focusin", ({ target }) => target.select?.());
  showTotal();
}

let hasAdvanced = false;
let lastKeepAliveAt = Date.now();
form.addEventListener("input", ({ target }) => {
  hasAdvanced = allItems.includes(target) && target.value !== "" && target.validity.valid;
  if (hasAdvanced) (allItems[allItems.indexOf(target) + 1] ?? form.note).focus();
  if (Date.now() - lastKeepAliveAt > 60_000) {
    lastKeepAliveAt = Date.now();
    fetch("/v1/me");
  }
});
form.addEventListener("keydown", (event) => {
  if (hasAdvanced && event.key === "Tab" && !event.shiftKey) event.preventDefault(); // a habitual Tab would skip an item
  if (hasAdvanced && event.key === "Enter") event.preventDefault(), form.requestSubmit();
  hasAdvanced = false;
});
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const response = await fetch("/account", { headers: { Accept: "text/html" } }).catch(() => null);
  const csrfInput = response && new DOMParser().parseFromString(await response.text(), "text/html").querySelector("[name=csrf]");
  form.querySelector(".problem").hidden = Boolean(csrfInput);
  if (csrfInput) {
    form.csrf.value = csrfInput.value;
    form.submit();
  }
});
