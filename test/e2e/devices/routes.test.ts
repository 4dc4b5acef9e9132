import { describe, expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";
import { MAX_REQUESTS_PER_SECOND, MAX_UNAUTHENTICATED, pageApp } from "../../../src/host/net/server";
import { MAX_FRAME_BYTES } from "../../../sync/noise";
import { openPeer } from "../../support/peers";
import { certificate, freePort, tlsProxy } from "../../support/tls";
import { until, WITH_STAND_INS, world, writeFiles } from "../../support/world";

/** The TCP addresses that a process listens on, as the kernel spells them. */
function listening(pid: number | undefined): string[] {
  const files = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return []; // closed since it was listed
    }
  });
  const rows = ["tcp", "tcp6"].flatMap((name) => readFileSync(`/proc/${pid}/net/${name}`, "utf8").split("\n"));
  const cells = rows.map((row) => row.trim().split(/\s+/));
  return cells.filter((cell) => cell[3] === "0A" && files.includes(`socket:[${cell[9]}]`)).map((cell) => cell[1] ?? "");
}
const spelled = (last: number, port: number) => `0${last}00007F:${port.toString(16).toUpperCase().padStart(4, "0")}`;

describe("routes", () => {
  test("no port opens before pairing, then loopback only, and the same after a restart", async () => {
    await using w = await world();
    const [laptop, desk] = [w.device("laptop"), w.device("desk")];
    for (const command of ["ls", "devices", "folders", "notify"]) await laptop.ok([command]);
    expect(listening(await laptop.pid())).toEqual([]);

    const screen = await laptop.ok(["pair"]);
    for (const shown of ["Tailscale", "--url", "--listen", "█"]) expect(screen).toContain(shown);
    const { route, link } = await laptop.json(["pair"]);
    await desk.ok(["join", link]);
    expect(listening(await laptop.pid())).toEqual([spelled(1, route.port)]);
    expect(listening(await desk.pid())).toEqual([]);

    await laptop.kill();
    await until(async () => (await laptop.json(["devices"])).every(({ online }) => online));
    expect((await laptop.json(["pair"])).route).toEqual(route);
  });

  test("--listen binds one address, and a choice that fails leaves it alone", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    const port = freePort();
    const { link, route } = await laptop.json(["pair", "--listen", `127.0.0.2:${port}`]);
    expect(link).toStartWith(`http://127.0.0.2:${port}/#`);
    using taken = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response() });
    const failure = async (...flags: string[]) => (await laptop.run(["pair", ...flags])).stderr;
    expect(await failure("--listen", `127.0.0.1:${taken.port}`)).toContain("the port is taken");
    expect(await failure("--listen", `0.0.0.0:${port}`)).toContain("means every network");
    expect(await failure("--url", "example.org")).toContain("not the address of a site");
    for (const flags of [
      ["--role", "boss"],
      ["--for", "soon"],
      ["--for", "91d"],
    ])
      expect((await laptop.run(["pair", ...flags])).code).toBe(2);
    expect(listening(await laptop.pid())).toEqual([spelled(2, port)]);
    expect((await laptop.json(["pair"])).route).toEqual(route);
  });

  test("an earlier route stays open for its devices, and no longer", async () => {
    await using w = await world();
    const [laptop, desk] = [w.device("laptop"), w.device("desk")];
    const port = freePort();
    await w.pair(laptop, desk, "--listen", `127.0.0.2:${port}`);
    expect((await laptop.run(["pair", "--listen", "127.0.0.3"])).stderr).toContain("stays open for desk");
    await laptop.kill();
    await until(async () => (await laptop.json(["devices"])).every(({ online }) => online));
    await w.pair(laptop, desk);
    expect(listening(await laptop.pid())).toEqual([spelled(3, port)]);
    await until(async () => (await desk.json(["devices"])).every(({ online }) => online));
  });

  test("a port that is taken at start is reported, and used once it is free", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    const { route } = await laptop.json(["pair"]);
    await laptop.kill();
    const squatter = Bun.serve({ hostname: route.host, port: route.port, fetch: () => new Response() });
    expect((await laptop.run(["devices"])).stderr).toContain("cannot listen");
    await squatter.stop(true);
    await until(async () => listening(await laptop.pid()).length === 1);
    expect((await laptop.run(["devices"])).stderr).toBe("");
  });

  test("Tailscale is the default when it works, on a port that serves nothing else", async () => {
    await using w = await world();
    const laptop = w.device("laptop", { PATH: WITH_STAND_INS });
    const answer = (name: string, value: unknown) => writeFiles(laptop.userHome, { [name]: JSON.stringify(value) });
    expect((await laptop.run(["pair", "--json"])).stderr).toContain("tailscale up");

    answer("status.json", { BackendState: "Running", Self: { DNSName: "laptop.tailnet.example." } });
    answer("denied", "Access denied");
    expect(await laptop.run(["pair", "--tailscale"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Access denied"),
    });
    rmSync(join(laptop.userHome, "denied"));

    const proxying = (to: string) => ({ Handlers: { "/": { Proxy: to } } });
    const Web = { "laptop.tailnet.example:443": proxying("http://127.0.0.1:3000") };
    answer("serve.json", { TCP: { 443: { HTTPS: true } }, Web });
    // With HTTPS off, `serve` says so and exits with 0.
    const unserved = await laptop.run(["pair", "--json"]);
    expect(unserved.stderr).toContain("Serve is not enabled");
    const { kind, port } = JSON.parse(unserved.stdout).route;
    expect(kind).toBe("loopback");

    const target = `http://127.0.0.1:${port}`;
    answer("served.json", {
      TCP: { 443: {}, 8443: {} },
      Web: { ...Web, "laptop.tailnet.example:8443": proxying(target) },
    });
    const { link, route } = await laptop.json(["pair"]);
    expect(link).toStartWith("https://laptop.tailnet.example:8443/#");
    expect((await laptop.json(["pair"])).route).toEqual(route);
    expect(readFileSync(join(laptop.userHome, "asked"), "utf8")).toBe(`serve --bg --https=8443 ${target}\n`);
  });

  test("the Mac app's Tailscale is found, and a tailnet with no HTTPS is named", async () => {
    await using w = await world();
    const laptop = w.device("laptop", { PATH: "/usr/bin:/bin" });
    const app = join(laptop.userHome, "Applications/Tailscale.app/Contents/MacOS/Tailscale");
    cpSync(join(import.meta.dir, "../../support/bin/tailscale"), app);
    const status = { BackendState: "Running", Self: { DNSName: "laptop.tailnet.example." }, CertDomains: null };
    writeFiles(laptop.userHome, { "status.json": JSON.stringify(status) });
    expect(await laptop.run(["pair", "--tailscale"])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining("HTTPS is off"),
    });
  });

  test("devices pair and sync through nginx with TLS, whose log never sees the secret", async () => {
    await using w = await world();
    const folder = w.folder();
    const { cert, key } = certificate(folder);
    const [laptop, desk] = [w.device("laptop"), w.device("desk", { NODE_EXTRA_CA_CERTS: cert })];
    const url = `https://localhost:${freePort()}`;
    const { link, route } = await laptop.json(["pair", "--url", url]);
    await using nginx = await tlsProxy(folder, { cert, key }, Number(new URL(url).port), route.port);
    const page = await until(() => fetch(link, { tls: { ca: Bun.file(cert) } }));
    expect(await page.text()).toContain("<html");
    expect((await w.device("distrustful").run(["join", link])).stderr).toContain("certificate");

    await desk.ok(["join", link]);
    const { id } = await laptop.json(["exec", "--detach", "--json", "--", "echo", "through the proxy"]);
    expect((await desk.reaches(id, "done")).steps[0]?.output).toContain("through the proxy");
    await desk.kill();
    const log = () => readFileSync(`${folder}/access.log`, "utf8");
    await until(() => log().includes("GET /link"));
    expect(log()).not.toContain(link.split("#")[1]);
    expect(nginx.exitCode).toBeNull();
  });
});

describe("the port", () => {
  const pages = {
    "/": { type: "text/html", gzip: Bun.gzipSync("<p>page").toBase64(), br: brotliCompressSync("<p>page").toBase64() },
  };
  const from = (address: string) => ({ address, upgrade: () => false });

  test("serves the page under a strict policy, and nothing else", async () => {
    const app = pageApp(pages, () => 0);
    const get = (path: string, init?: RequestInit) => app.request(path, init, from("a"));
    const page = await get("/");
    expect(await page.text()).toBe("<p>page");
    expect(page.headers.get("content-security-policy")).toStartWith("default-src 'none'; script-src 'self';");
    // The page may call the model that the user names, and loads nothing from elsewhere.
    const loading = page.headers.get("content-security-policy")?.replace(/connect-src [^;]*/, "");
    expect(loading).not.toMatch(/unsafe|http|\*/);
    expect((await get("/", { headers: { "accept-encoding": "gzip" } })).headers.get("content-encoding")).toBe("gzip");
    const small = await get("/", { headers: { "accept-encoding": "gzip, br" } });
    expect(String(brotliDecompressSync(await small.bytes()))).toBe("<p>page");
    expect((await get("/", { headers: { "if-none-match": page.headers.get("etag") ?? "" } })).status).toBe(304);
    const others = [get("/device.json"), get("/constructor"), get("/", { method: "POST" }), get("/link")];
    expect((await Promise.all(others)).map(({ status }) => status)).toEqual([404, 404, 404, 426]);
  });

  test("turns away one address's flood, for that second only", async () => {
    let now = 0;
    const pauses: number[] = [];
    const app = pageApp(
      pages,
      () => now,
      (ms) => pauses.push(ms),
    );
    const status = async (address: string) => (await app.request("/", {}, from(address))).status;
    for (let n = 0; n < MAX_REQUESTS_PER_SECOND; n++) expect(await status("a")).toBe(200);
    expect([await status("a"), await status("b")]).toEqual([429, 200]);
    const claiming = (address: string) => app.request("/", { headers: { "x-forwarded-for": "a" } }, from(address));
    expect([(await claiming("127.0.0.1")).status, (await claiming("b")).status]).toEqual([429, 200]);
    expect(pauses).toEqual([1000, 1000]);
    now = 1000;
    expect(await status("a")).toBe(200);
  });

  test("drops idle strangers and bad frames, while a paired device stays and a new one gets in", async () => {
    await using w = await world();
    const laptop = w.device("laptop");
    const { link, route } = await laptop.json(["pair"]);
    using phone = await openPeer("phone", { kind: "phone" });
    await phone.mesh.join(link);
    const [first] = phone.mesh.links;
    async function stranger() {
      const socket = new WebSocket(`ws://127.0.0.1:${route.port}/link`);
      const closed = new Promise<number>((resolve) => socket.addEventListener("close", ({ code }) => resolve(code)));
      await new Promise((resolve) => socket.addEventListener("open", resolve));
      return { socket, closed };
    }
    const crowd = [];
    for (let n = 0; n < MAX_UNAUTHENTICATED + 10; n++) crowd.push(await stranger());
    // 1006 is a connection cut, where the handshake's time limit would close it in order.
    expect(await Promise.all(crowd.slice(0, 10).map(({ closed }) => closed))).toEqual(Array(10).fill(1006));
    for (const frame of ["text", new Uint8Array(48), new Uint8Array(MAX_FRAME_BYTES + 1)]) {
      const { socket, closed } = await stranger();
      socket.send(frame);
      await closed;
    }
    await w.pair(laptop, w.device("desk"));
    expect(await first?.call("folders", {})).toMatchObject({ value: [] });
    expect(readFileSync(join(laptop.home, "daemon.log"), "utf8")).toBe("");
  });
});
