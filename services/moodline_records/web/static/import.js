// Sends the form without leaving the page, so that the chosen file stays chosen from preview to import.
const form = document.querySelector("#import");
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const result = document.querySelector("#result");
  const body = new FormData(form, event.submitter);
  result.textContent = "Reading the file.";
  try {
    const response = await fetch("/import", { method: "POST", body, headers: { Accept: "text/html" } });
    if (response.redirected) return location.assign(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    result.replaceChildren(...(page.querySelector("#result")?.childNodes ?? [page.querySelector(".problem")]));
  } catch {
    result.textContent = "No answer came, or the file has changed. Choose it again; importing twice changes nothing.";
  }
  result.focus();
});
form.file.addEventListener("change", () => document.querySelector("#result").replaceChildren());
