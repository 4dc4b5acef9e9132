/** Run by the `flood` measure against the benchmark's own daemon: strangers that connect again as soon as they are cut. */
const STRANGERS = 100;
const url = new URL("/link", process.argv[2]?.replace("http", "ws"));
if (url.hostname !== "127.0.0.1") throw new Error("The flood is for the benchmark's daemon, on loopback.");

function knock(): void {
  const socket = new WebSocket(url);
  socket.onopen = () => socket.send(crypto.getRandomValues(new Uint8Array(48)));
  socket.onclose = knock;
}
for (let n = 0; n < STRANGERS; n++) knock();
