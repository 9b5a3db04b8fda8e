// Reloads the page while the workers are busy. It stops after 100 reloads, so that an idle session still expires.
const reloadCount = Number(history.state ?? 0);
if (reloadCount < 100) {
  setTimeout(() => {
    history.replaceState(reloadCount + 1, "");
    if (!document.activeElement.matches("input, select")) location.reload();
  }, 3000);
}
