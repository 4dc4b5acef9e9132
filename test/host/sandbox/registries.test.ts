/** pip, cargo and Maven sign in to a private registry of the test's own, and never hold the login. */
// Needs: cargo mvn pip3
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { forge, TOKEN } from "../../support/forge";
import { shellIn } from "../../support/shell";

const FILES = "https://npm.test/files";
const HOST = ["network:npm.test" as const];
/** Prints all that the command can see of the user's settings. */
const SPY = "env; cat $PIP_CONFIG_FILE ~/.netrc ~/.cargo/*.toml ~/.m2/*.xml; true";

async function withRegistry() {
  const s = await shellIn({ files: { "work/spy.sh": SPY } });
  const servers = forge(s.at("forge"));
  const RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
  Object.assign(s.context.variables, servers.variables, { RUSTUP_HOME });
  async function dispose() {
    servers[Symbol.dispose]();
    await s[Symbol.asyncDispose]();
  }
  return { ...s, servers, [Symbol.asyncDispose]: dispose };
}

test.each([
  ["the index's address", `https://ada:${TOKEN}@npm.test/files/simple`, ""],
  [".netrc", `${FILES}/simple`, `machine npm.test\n  login ada\n  password ${TOKEN}\n`],
])("pip installs with a login from %s", async (_, index, netrc) => {
  await using s = await withRegistry();
  const wheel = "lib-1.0-py3-none-any.whl";
  s.put("user/.config/pip/pip.conf", `[global]\nindex-url = ${index}\ndisable-pip-version-check = true\n`);
  s.put("user/.netrc", netrc);
  s.put("forge/files/simple/lib/index.html", `<!doctype html><a href="../../${wheel}">${wheel}</a>`);
  s.put("forge/lib.py", "private\n");
  s.put("forge/lib-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: lib\nVersion: 1.0\n");
  s.put("forge/lib-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  s.put("forge/lib-1.0.dist-info/RECORD", "");
  s.outside(`python3 -m zipfile -c files/${wheel} lib.py lib-1.0.dist-info`, "forge");
  const { raw, need } = await s.bash("pip3 install -q --no-compile --target vendor lib; sh spy.sh");
  expect([s.read("work/vendor/lib.py"), need.boundaries]).toEqual(["private\n", [...HOST, "run"]]);
  expect(raw).not.toContain(TOKEN);
});

test("cargo fetches and publishes with the user's token, and a project's own registry asks for it", async () => {
  await using s = await withRegistry();
  const manifest = (name: string) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  s.put("forge/lib-1.0.0/Cargo.toml", manifest("lib"));
  s.put("forge/lib-1.0.0/src/lib.rs", "");
  s.put("forge/files/index/config.json", JSON.stringify({ dl: `${FILES}/{crate}`, api: FILES, "auth-required": true }));
  s.outside("tar czf files/lib lib-1.0.0", "forge");
  const cksum = Bun.SHA256.hash(readFileSync(s.at("forge/files/lib")), "hex");
  s.put("forge/files/index/3/l/lib", JSON.stringify({ name: "lib", vers: "1.0.0", deps: [], cksum, features: {} }));
  const registry = `[registries.work]\nindex = "sparse+${FILES}/index/"\n`;
  const providers = '[registry]\nglobal-credential-providers = ["cargo:token"]\n';
  s.put("user/.cargo/config.toml", `${providers}${registry}[source.crates-io]\nreplace-with = "work"\n`);
  s.put("user/.cargo/credentials.toml", `[registries.work]\ntoken = "${TOKEN}"\n`);
  s.put("work/Cargo.toml", `${manifest("app")}[dependencies]\nlib = { version = "1", registry = "work" }\n`);
  s.put("work/src/lib.rs", "");

  const { raw, need } = await s.bash("cargo fetch; sh spy.sh");
  expect([raw, need.boundaries]).toEqual([expect.stringContaining("Downloaded lib"), [...HOST, "run"]]);
  expect(raw).not.toContain(TOKEN);
  // cargo would wait a minute for the crate to appear in the index.
  s.put("work/.cargo/config.toml", "[unstable]\npublish-timeout = true\n[publish]\ntimeout = 0\n");
  const published = await s.bash("RUSTC_BOOTSTRAP=1 cargo publish --registry work --no-verify");
  expect(published).toMatchObject({ ok: true, need: { cautions: ["publish"] } });
  expect(s.servers.seen).toContain("PUT npm.test/files/api/v1/crates/new as the user");

  s.put("user/.cargo/config.toml", providers);
  s.put("work/.cargo/config.toml", registry);
  expect((await s.bash("cargo tree --offline; cargo tree", HOST)).need.boundaries).toContain("login:npm.test");
});

test("Maven downloads with a server's login, which a project's own repository gets only when it is allowed", async () => {
  await using s = await withRegistry();
  const id = (name: string) => `<groupId>test</groupId><artifactId>${name}</artifactId><version>1</version>`;
  const pom = (inside: string) =>
    `<project><modelVersion>4.0.0</modelVersion>${inside}<packaging>pom</packaging></project>`;
  const repository = `<id>work</id><url>${FILES}</url>`;
  const login = `<servers><server><id>work</id><username>ada</username><password>\${env.WORK_PASSWORD}</password></server></servers>`;
  Object.assign(s.context.variables, { WORK_PASSWORD: TOKEN });
  for (const name of ["first", "second"]) s.put(`forge/files/test/${name}/1/${name}-1.pom`, pom(id(name)));

  s.put(
    "user/.m2/settings.xml",
    `<settings>${login}<mirrors><mirror>${repository}<mirrorOf>*</mirrorOf></mirror></mirrors></settings>`,
  );
  s.put("work/pom.xml", pom(`<parent>${id("first")}</parent>${id("app")}`));
  const { raw, asks } = await s.bash("mvn -B validate; sh spy.sh", HOST);
  expect([raw, asks]).toEqual([expect.stringContaining("BUILD SUCCESS"), false]);
  expect(raw).not.toContain(TOKEN);

  s.put("user/.m2/settings.xml", `<settings>${login}</settings>`);
  s.put(
    "work/pom.xml",
    pom(
      `<parent>${id("second")}</parent>${id("app")}<repositories><repository>${repository}</repository></repositories>`,
    ),
  );
  expect((await s.bash("mvn -B validate", HOST)).ok).toBe(false);
  expect(s.servers.seen.join()).not.toContain("second-1.pom as the user");
  expect(await s.bash("mvn -B -U validate", HOST, { needs: ["login:npm.test"] })).toMatchObject({
    ok: true,
    asks: true,
  });
});
