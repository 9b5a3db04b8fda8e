// Polls for the device and its first upload. It stops after 10 minutes, so that an idle session still expires.
const deviceList = document.querySelector("#phones");
const deadline = Date.now() + 10 * 60_000;
let currentHtml = null;
const pollDevices = async () => {
  const response = await fetch(deviceList.dataset.source).catch(() => null);
  const text = response?.ok ? await response.text() : currentHtml;
  if (text !== currentHtml) deviceList.innerHTML = currentHtml = text;
  if (Date.now() < deadline) setTimeout(pollDevices, 2000);
};
pollDevices();
