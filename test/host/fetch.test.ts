import { afterAll, expect, test } from "bun:test";
import { fetchTool, type Internet } from "../../src/host/tools/fetch";
import { MAX_FETCH_BYTES } from "../../src/host/tools/fetch-response";
import { newRun } from "../../src/task/fold/runs";
import { zoneOf } from "../../src/task/policy/addresses";
import { stateOf, userHome } from "../support/policy";

const call = { run: newRun("main") };

const { context, remove } = userHome();
afterAll(remove);

const LONG = Array.from({ length: 9000 }, (_, line) => `line ${line}\n`).join("");
const PAGE = `<!doctype html><title>Guide</title><style>p { color: red }</style><script>track()</script>
<nav><a href="/">Home</a></nav><h1>Install <a href="#install">¶</a></h1>
<p>Set max_size &amp; see <a href="../api?x=1">the API</a>.<img alt="A chart" src="data:image/png;base64,AAAA">
<pre class="language-sh"><div>if a &lt; b</div><div>  go</div></pre><ol start=3><li>one<li>two</ol>
<table><tr><th>Key<th>Use<tr><td>a<td><p>b</table><footer>Legal</footer>`;

function site() {
  const seen: string[] = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const { pathname, searchParams } = new URL(request.url);
      seen.push(`${request.headers.get("host")}${pathname}`);
      const typed = (body: BodyInit, type: string) => new Response(body, { headers: { "content-type": type } });
      if (pathname === "/go") return Response.redirect(searchParams.get("to") ?? "/go");
      if (pathname === "/big") return new Response("x".repeat(MAX_FETCH_BYTES * 2));
      if (pathname === "/image") return typed("PNG", "image/png");
      if (pathname === "/korean") return typed(Uint8Array.of(0xbe, 0xc8, 0xb3, 0xe7), "text/plain; charset=euc-kr");
      if (pathname === "/page") return typed(PAGE, "text/html");
      if (pathname === "/meta") return typed(Buffer.from("<meta charset=euc-kr><p>\xbe\xc8", "latin1"), "text/html");
      if (pathname === "/long") return new Response(LONG);
      if (pathname === "/pdf") return new Response(Bun.file(`${import.meta.dir}/../fixtures/three-pages.pdf`));
      if (pathname === "/stall") return new Response(new ReadableStream({ start: (body) => body.enqueue("so far") }));
      return pathname === "/" ? new Response("hello, 세계") : new Response("no such page", { status: 404 });
    },
  });
  return {
    seen,
    port: server.port,
    url: `http://127.0.0.1:${server.port}`,
    [Symbol.dispose]: () => void server.stop(true),
  };
}

/** Every name leads to this machine, so no test can reach another. */
function fetcher({ timeoutMs = 30_000 } = {}) {
  const lookedUp: string[] = [];
  const resolve: Internet["resolve"] = async (name) => {
    lookedUp.push(name);
    return ["127.0.0.1"];
  };
  const tool = fetchTool(context, { own: async () => [] }, { resolve, timeoutMs });
  const plan = (url: string, granted = false, options = {}) =>
    tool.plan({ url, ...options }, stateOf({ allow: granted ? ["network"] : [] }), call);
  async function get(url: string, granted = false, options = {}) {
    let text = "";
    const output = async (piece: string) => {
      text += piece;
    };
    const result = await (await plan(url, granted, options)).execute({ signal: new AbortController().signal, output });
    return { ok: result.ok, text: text + (result.text ?? "") };
  }
  return { plan, get, lookedUp };
}

test("addresses are told apart in every spelling", () => {
  const zones = {
    loopback: "localhost app.localhost localhost. 127.9.0.1 2130706433 0x7f.1 0.0.0.0 [::1] [::] [::ffff:127.0.0.1]",
    private:
      "10.0.0.1 172.31.0.1 192.168.0.1 169.254.0.1 100.64.0.1 224.0.0.1 [fd00::1] [fe80::1] [64:ff9b::a00:1] [2002:a00:1::] nas nas.local db.internal",
    public: "example.com localhost.example.com 203.0.113.1 172.32.0.1 100.128.0.1 [2001:db8::1] [::ffff:203.0.113.1]",
  };
  for (const [zone, hosts] of Object.entries(zones)) {
    for (const host of hosts.split(" "))
      expect(`${host} ${zoneOf(new URL(`http://${host}`).hostname)}`).toBe(`${host} ${zone}`);
  }
});

test("before approval nothing is connected to, and no name is looked up", async () => {
  using server = site();
  const { plan, lookedUp } = fetcher();
  expect((await plan(server.url)).need).toMatchObject({
    boundaries: [`network:127.0.0.1:${server.port}`],
    cautions: ["local"],
  });
  expect((await plan(`http://docs.example:${server.port}`)).need.cautions).toEqual([]);
  expect([server.seen, lookedUp]).toEqual([[], []]);
});

test("a page comes back as text, in its own character set, with its status", async () => {
  using server = site();
  const { get } = fetcher();
  expect(await get(server.url)).toEqual({ ok: true, text: `[HTTP 200 from ${server.url}/]\nhello, 세계` });
  expect((await get(`${server.url}/korean`)).text).toEndWith("안녕");
  expect(await get(`${server.url}/nope`)).toMatchObject({ ok: false, text: expect.stringContaining("HTTP 404") });
  expect(await get(`${server.url}/image`)).toMatchObject({ ok: false, text: expect.stringContaining("not text") });
});

test("HTML comes as Markdown, a PDF as text, and a long text in pages with no gap", async () => {
  using server = site();
  const { get } = fetcher();
  const body = async (path: string, options = {}) =>
    (await get(server.url + path, false, options)).text.replace(/^.*\n/, "");
  expect((await body("/page")).split(/\n+/)).toEqual([
    "Title: Guide",
    "# Install",
    `Set max_size & see [the API](${server.url}/api?x=1).[Image: A chart]`,
    ...["```sh", "if a < b", "  go", "```", "3. one", "4. two", "| Key | Use |", "| a | b |"],
  ]);
  expect(await body("/page", { raw: true })).toBe(PAGE);
  expect(await body("/meta")).toBe("안");
  expect(await body("/pdf", { offset: 3 })).toContain("42 euros");
  let whole = "";
  for (let offset: string | undefined = "0"; offset; ) {
    const [text, next] = (await body("/long", { offset: Number(offset) })).split(/\n\[Of .* offset (\d+)\.\]/);
    [whole, offset] = [whole + text, next];
  }
  expect(whole).toBe(LONG);
});

test("a name that turns out to be local is not fetched until that is asked for", async () => {
  using server = site();
  const { plan, get } = fetcher();
  const url = `http://docs.example:${server.port}/`;
  await expect(get(url)).rejects.toThrow("local or private");
  expect(server.seen).toEqual([]);
  expect((await plan(url)).need.cautions).toEqual(["local"]);
  expect((await get(url)).ok).toBe(true);
  // The system knows no such name, so the connection went to the address that was checked.
  expect(server.seen).toEqual([`docs.example:${server.port}/`]);
});

test("under a network grant, a name that leads to a local address asks", async () => {
  expect((await fetcher().plan("http://docs.example/", true)).need.cautions).toEqual(["local"]);
});

test("a name that is pointed at this machine after the check is not fetched", async () => {
  using server = site();
  const answers = [["203.0.113.1"], ["127.0.0.1"]];
  const tool = fetchTool(
    context,
    { own: async () => [] },
    { resolve: async () => answers.shift() ?? [], timeoutMs: 30_000 },
  );
  const plan = await tool.plan({ url: `http://docs.example:${server.port}/` }, stateOf({ allow: ["network"] }), call);
  expect(plan.need.cautions).toEqual([]);
  await expect(plan.execute({ signal: new AbortController().signal, output: async () => {} })).rejects.toThrow(
    "local or private",
  );
  expect(server.seen).toEqual([]);
});

test("a redirect is followed within the site, and otherwise goes back to the model", async () => {
  using server = site();
  using other = site();
  const { get } = fetcher();
  expect((await get(`${server.url}/go?to=/`)).text).toContain("hello");
  await expect(get(`${server.url}/go?to=${other.url}/`)).rejects.toThrow(`Redirected to ${other.url}/`);
  await expect(get(`${server.url}/go?to=${other.url}/`, true)).rejects.toThrow("local or private");
  await expect(get(`${server.url}/go?to=http://docs.example:${other.port}/`, true)).rejects.toThrow("local or private");
  await expect(get(`${server.url}/go?to=file:///nothing`)).rejects.toThrow("not an http");
  await expect(get(`${server.url}/go`)).rejects.toThrow("redirects more than");
  expect(other.seen).toEqual([]);
});

test("size and time are limited", async () => {
  using server = site();
  const { text } = await fetcher().get(`${server.url}/big`);
  expect(text).toContain("Cut at the limit");
  expect(text.length).toBeLessThan(MAX_FETCH_BYTES + 200);
  await expect(fetcher({ timeoutMs: 100 }).get(`${server.url}/stall`)).rejects.toThrow("took over");
});

test("what is no web address, or carries credentials or a known secret, is refused", async () => {
  context.masker.learn(["a-known-secret-value"]);
  const { plan } = fetcher();
  await expect(plan("example")).rejects.toThrow("not an http");
  await expect(plan("http://me:word@docs.example")).rejects.toThrow("credentials");
  await expect(plan("http://docs.example/?q=a-known-secret-value")).rejects.toThrow("secret");
});

test("behind a proxy, no name is looked up here", async () => {
  using proxy = site();
  const resolve = () => Promise.reject(new Error("No name server"));
  const behind = { ...context, variables: { ...context.variables, HTTP_PROXY: proxy.url, NO_PROXY: "direct.test" } };
  const tool = fetchTool(behind, { own: async () => [] }, { resolve, timeoutMs: 30_000 });
  const plan = (url: string) => tool.plan({ url }, stateOf({ allow: ["network"] }), call);
  const execution = { signal: new AbortController().signal, output: async () => {} };
  expect((await (await plan("http://docs.test/")).execute(execution)).text).toContain("hello");
  expect(proxy.seen).toEqual(["docs.test/"]);
  await expect(plan("http://direct.test/")).rejects.toThrow("No name server");
});
