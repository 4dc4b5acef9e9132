/** The servers that a user signs in to, all on loopback: git over HTTPS and ssh, an npm registry, and a forge's API. */
// Needs: openssl sshd
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { userInfo } from "node:os";
import { join } from "node:path";
import { freePort } from "./port";
import { until } from "./until";

export const TOKEN = "plainly-the-users-token";
const NAMES = ["localhost", "git.test", "npm.test", "other.test"];

function shell(command: string, cwd: string): Buffer {
  const { success, stdout, stderr } = Bun.spawnSync(["sh", "-ec", command], { cwd, env: { PATH: process.env.PATH } });
  if (!success) throw new Error(`${command}: ${stderr}`);
  return stdout;
}

async function gitBackend(request: Request, root: string): Promise<Response> {
  const { pathname, search } = new URL(request.url);
  const env = {
    ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "ada" },
    ...{ PATH_INFO: pathname, QUERY_STRING: search.slice(1), REQUEST_METHOD: request.method },
    CONTENT_TYPE: request.headers.get("content-type") ?? "",
    HTTP_CONTENT_ENCODING: request.headers.get("content-encoding") ?? "",
  };
  const backend = Bun.spawn(["git", "http-backend"], { env, stdin: await request.bytes(), stderr: "ignore" });
  const output = Buffer.from(await new Response(backend.stdout).arrayBuffer());
  const end = output.indexOf("\r\n\r\n");
  const type = /content-type: (.*)/i.exec(output.toString("latin1", 0, end))?.[1] ?? "";
  return new Response(output.subarray(end + 4), { headers: { "content-type": type } });
}

/**
 * `folder` gets the bare repositories app.git and private.git, and the certificate. Its `files` are served to the user,
 * and the `open` ones, by path, to anyone.
 */
export function forge(folder: string, open: Record<string, string> = {}) {
  mkdirSync(join(folder, "package"), { recursive: true });
  const install =
    "curl -sm 5 https://other.test/ping > reached.txt; env > env.txt; cat $NPM_CONFIG_USERCONFIG >> env.txt";
  writeFileSync(join(folder, "package/package.json"), JSON.stringify({ name: "private-lib", version: "1.0.0" }));
  shell(
    `openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=forge -out cert.pem -keyout key.pem \
      -addext subjectAltName=${NAMES.map((name) => `DNS:${name}`)}; tar czf lib.tgz package
    git init -q --bare -b main ada/app.git; git init -q --bare -b main ada/private.git`,
    folder,
  );
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const seen: string[] = [];
  async function answer(request: Request): Promise<Response> {
    const { pathname, origin, hostname } = new URL(request.url);
    const [, scheme = "", value = ""] = /(?:(\w+) )?(.*)/.exec(request.headers.get("authorization") ?? "") ?? [];
    const isUser = (scheme === "Basic" ? atob(value) : value).endsWith(TOKEN);
    seen.push(`${request.method} ${hostname}${pathname}${isUser ? " as the user" : ""}`);
    if (pathname === "/ping") return new Response("pong");
    if (open[pathname]) return new Response(Bun.file(open[pathname]));
    if (!isUser) return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="forge"' } });
    if (pathname.startsWith("/files/")) {
      const file = Bun.file(join(folder, pathname.replace(/\/$/, "/index.html")));
      if (request.method === "PUT") return Response.json({ written: await Bun.write(file, await request.bytes()) });
      return (await file.exists()) ? new Response(file) : new Response("", { status: 404 });
    }
    if (pathname.startsWith("/ada/")) return gitBackend(request, folder);
    if (pathname.endsWith(".tgz")) return new Response(Bun.file(join(folder, "lib.tgz")));
    if (pathname === "/api/graphql") return Response.json({ data: graphql((await request.json()).query) });
    const version = { name: "private-lib", version: "1.0.0", dist: { tarball: `${origin}/private-lib/-/lib.tgz` } };
    return Response.json({ name: "private-lib", "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } });
  }
  const https = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls: { cert: Bun.file(cert), key: Bun.file(key) },
    fetch: answer,
  });
  const http = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: answer });
  // As a company's proxy, it gives public names to these servers, and no name is ever looked up.
  const proxy = createServer().on("connect", ({ url = "" }, socket) => {
    if (!NAMES.includes(url.replace(":443", ""))) return void socket.end("HTTP/1.1 502 No such host\r\n\r\n");
    const upstream = connect(https.port ?? 0, "127.0.0.1", () => socket.write("HTTP/1.1 200 OK\r\n\r\n"));
    for (const [from, to] of [
      [socket, upstream],
      [upstream, socket],
    ] as const)
      from.on("error", () => to.destroy()).pipe(to);
  });
  const proxyPort = freePort();
  proxy.listen(proxyPort, "127.0.0.1");
  return {
    ...{ seen, install, https: `https://localhost:${https.port}`, http: `http://127.0.0.1:${http.port}` },
    variables: {
      HTTPS_PROXY: `http://127.0.0.1:${proxyPort}`,
      SSL_CERT_FILE: cert,
      GIT_SSL_CAINFO: cert,
      NODE_EXTRA_CA_CERTS: cert,
      CURL_CA_BUNDLE: cert,
    },
    branches: (repository = "app") =>
      shell(`git -C ada/${repository}.git for-each-ref --format='%(refname:short)'`, folder).toString(),
    [Symbol.dispose]() {
      for (const server of [https, http]) void server.stop(true);
      proxy.close();
    },
  };
}

function graphql(query: string): object {
  if (query.includes("createPullRequest"))
    return { createPullRequest: { pullRequest: { id: "1", url: "https://git.test/ada/app/pull/1" } } };
  if (query.includes("pullRequests(")) return { repository: { pullRequests: { nodes: [] } } };
  const repository = {
    id: "1",
    name: "app",
    owner: { login: "ada" },
    viewerPermission: "WRITE",
    defaultBranchRef: { name: "main" },
  };
  return query.includes("repo_000") ? { viewer: { login: "ada" }, repo_000: repository } : { repository };
}

/** An sshd that lets in one key. Returns the ssh command line of a user who has that key. */
export async function sshServer(folder: string) {
  mkdirSync(folder, { recursive: true });
  // As root, sshd wants this folder, which only a running system service would have made.
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true });
  shell("for name in host user; do ssh-keygen -q -t ed25519 -N '' -f $name; done", folder);
  const port = freePort();
  writeFileSync(join(folder, "known"), `[127.0.0.1]:${port} ${readFileSync(join(folder, "host.pub"))}`);
  const options = [
    `AuthorizedKeysFile=${folder}/user.pub`,
    `PidFile=${folder}/pid`,
    "ListenAddress=127.0.0.1",
    "StrictModes=no",
    "UsePAM=no",
  ];
  const cmd = [
    Bun.which("sshd") ?? "/usr/sbin/sshd",
    "-D",
    "-f",
    "/dev/null",
    "-h",
    `${folder}/host`,
    "-p",
    String(port),
  ];
  const sshd = Bun.spawn([...cmd, ...options.flatMap((option) => ["-o", option])], { env: {} });
  await until(() => Bun.file(join(folder, "pid")).exists());
  return {
    url: `ssh://${userInfo().username}@127.0.0.1:${port}`,
    command: `ssh -F none -i ${folder}/user -o IdentitiesOnly=yes -o UserKnownHostsFile=${folder}/known`,
    [Symbol.dispose]: () => sshd.kill(),
  };
}
