"use strict";

const REFRESH_MS = 500;
const NOISE_STATES = {
  live: "Noise: live.",
  file: "Noise: from its file.",
  missing: "Noise: none heard, so the default stands in.",
  stale: "Noise: stale, so the default stands in.",
  silent: "Noise: the microphone is silent, so the default stands in.",
};

const byId = (id) => document.getElementById(id);
const signed = (decibels) => `${decibels >= 0 ? "+" : ""}${decibels.toFixed(1)} dB`;
let zones = [];

/** Gets `path`, or posts `body` to it, and gives the JSON answer. */
async function ask(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  byId("login").hidden = response.status !== 401;
  const answer = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "Enter the service's token." : answer.error.message);
  return answer;
}

function describe(report) {
  const parts = [report.fallback ? `sent plain (${report.fallback})` : `${Math.round(100 * report.depth)}% enhanced`];
  if (report.snr_db !== null) parts.push(`${report.snr_assumed ? "assumed " : ""}SNR ${signed(report.snr_db)}`);
  parts.push(`gain ${signed(report.gain_db)}`);
  if (report.target_reached === false) parts.push("target out of reach");
  return parts.join(", ");
}

function draw(card, { name, noise, loudspeaker, last, queued }) {
  const write = (selector, text) => (card.querySelector(selector).textContent = text);
  card.classList.toggle("default", noise.using_default);
  write("h3", name);
  write(".level", noise.using_default ? "no level" : `${noise.level_dba.toFixed(1)} dBFS(A)`);
  write(".noise", NOISE_STATES[noise.state]);
  write(".loudspeaker", loudspeaker.db === null
    ? "Loudspeaker: not heard yet, so no gain is added."
    : `Loudspeaker: ${signed(loudspeaker.db)} at the microphone (${loudspeaker.state}).`);
  write(".last", (last ? `Last message: ${describe(last)}.` : "") + (queued ? ` ${queued} waiting.` : ""));
  const spectrum = card.querySelector(".spectrum");
  noise.bands_db.forEach((decibels, band) => {
    const bar = spectrum.children[band] ?? spectrum.appendChild(document.createElement("div"));
    bar.style.height = `${Math.min(100, Math.max(1, (decibels + 100) / 0.85))}%`;
    bar.title = `${noise.bands_hz[band]} Hz: ${decibels} dB`;
  });
}

function offerAnnouncing() {
  byId("announce").hidden = !zones.find((zone) => zone.name === byId("zone").value)?.plays;
}

async function refresh() {
  try {
    const names = () => JSON.stringify(zones.map((zone) => zone.name));
    const before = names();
    ({ zones } = await ask("v1/zones"));
    if (names() !== before) {
      byId("zones").replaceChildren(...zones.map(() => byId("card").content.cloneNode(true)));
      byId("zone").replaceChildren(...zones.map((zone) => new Option(zone.name, zone.name)));
    }
    zones.forEach((zone, index) => draw(byId("zones").children[index], zone));
    offerAnnouncing();
    byId("trouble").textContent = "";
  } catch (error) {
    const text = error instanceof TypeError ? "The service cannot be reached." : error.message;
    if (byId("trouble").textContent !== text) byId("trouble").textContent = text;
  }
  setTimeout(refresh, REFRESH_MS);
}

async function compare(message) {
  const preview = await ask("v1/preview", message);
  for (const id of ["plain", "enhanced"]) byId(id).src = `data:audio/wav;base64,${preview[id]}`;
  byId("players").hidden = false;
  return `Ready: ${describe(preview.report)}.`;
}

async function announce(message) {
  const { state, error, report } = await ask("v1/announce", { ...message, wait: true });
  if (state !== "played") throw new Error(`Not played: ${error ?? state}`);
  return `Played: ${describe(report)}.`;
}

byId("message").addEventListener("submit", async (event) => {
  event.preventDefault();
  const [button, result] = [event.submitter, byId("result")];
  button.disabled = true;
  result.className = "";
  result.textContent = "Working…";
  try {
    const send = button.id === "announce" ? announce : compare;
    result.textContent = await send({ text: byId("text").value, zone: byId("zone").value });
  } catch (error) {
    result.className = "failed";
    result.textContent = error.message;
  }
  button.disabled = false;
});

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
});
byId("zone").addEventListener("change", offerAnnouncing);
byId("plain").addEventListener("play", () => byId("enhanced").pause());
byId("enhanced").addEventListener("play", () => byId("plain").pause());
refresh();
