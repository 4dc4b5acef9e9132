/** Known secret values stay out of records, and masking them harms no work. On the compiled binary. */
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MASK } from "../../../src/task/policy/secrets";
import { call } from "../../support/model";
import { git, world } from "../../support/world";

const TOKEN = "tok_0123456789'abcdef";
const FILES = { ".env": `API_TOKEN="${TOKEN}"\nDB_PASSWORD=postgres\nAUTH_HOST=auth.test\n` };

test("stock passwords and settings are ordinary words, and a call that holds a secret is refused, not garbled", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder(FILES)];
  w.model.script(
    call("bash", { command: "echo postgres auth.test > plain" }),
    call("bash", { command: `echo "${TOKEN}" > copy` }),
    call("write", { path: "copy", content: TOKEN }),
    call("fetch", { url: `${w.model.url}/?key=${TOKEN}` }),
    "Done.",
  );
  const { steps } = await laptop.reaches(await laptop.start("go", { cwd, flags: ["--auto"] }), "done");
  expect(steps.map(({ outcome }) => outcome)).toEqual(["ok", "failed", "failed", "failed"]);
  expect(readFileSync(join(cwd, "plain"), "utf8")).toBe("postgres auth.test\n");
  expect(existsSync(join(cwd, "copy"))).toBe(false);
});

test("a workspace's secrets are masked in a diff and in input after a restart too", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ ...FILES, "old.txt": TOKEN })];
  w.model.script(call("bash", { command: "rm old.txt" }), "Done.", "Noted.");
  const task = await laptop.start("go", { cwd, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  await laptop.kill();
  expect(await laptop.ok(["diff", task, "--json"])).toContain(`-${MASK}`);
  await laptop.kill();
  await laptop.ok(["send", task, `the token is ${TOKEN}`]);
  expect(await laptop.ok(["audit", task, "--json"])).not.toContain("tok_0123");
});

test("neither a card for a secret file nor a typed command's title holds a secret", async () => {
  await using w = await world();
  const [laptop, cwd] = [w.device("laptop"), w.folder({ ...FILES, "tls.key": "MIIEvQIBADANBgkqhkiG9w0B\n" })];
  w.model.script(call("write", { path: "tls.key", content: "a-replacement-key\n" }));
  const task = await laptop.start("go", { cwd });
  await laptop.asked(task);
  expect(await laptop.ok(["audit", task, "--json"])).toContain(`-${MASK}\\n+a-replacement-key`);

  await laptop.ok(["exec", "--", "true", TOKEN], { cwd });
  for (const { id } of await laptop.json(["ls"]))
    expect(await laptop.ok(["audit", id, "--json"])).not.toMatch(/tok_0123|MIIEvQ/);
});

test("tokens that baton was never told of are masked by their shape, for the model and in the records", async () => {
  await using w = await world();
  const secrets = ["Zq3vT8mKx1LpW9dRb6Yc", "hunter2-orange-9", "correct-horse-battery", `ghp_${"Ab3".repeat(12)}`];
  const cwd = w.repo({
    "web/.npmrc": `//npm.test/:_authToken=${secrets[0]}\n`,
    "deploy/prod.env": `DB_PASSWORD=${secrets[1]}\n`,
    "infra/terraform.tfvars": `db_password = "${secrets[2]}"\n`,
  });
  git(cwd, "remote", "add", "origin", `https://${secrets[3]}@git.test/a.git`);
  const looks = [
    call("bash", { command: "git remote -v; grep -r = web deploy infra" }),
    call("search", { pattern: "=" }),
  ];
  w.model.script(...looks, call("read", { path: "deploy/prod.env" }), "Done.");
  const laptop = w.device("laptop");
  const task = await laptop.start("look", { cwd, flags: ["--auto"] });
  await laptop.reaches(task, "done");
  const seen = JSON.stringify(w.model.requests.at(-1)?.results) + (await laptop.ok(["audit", task, "--json"]));
  expect(secrets.filter((secret) => seen.includes(secret))).toEqual([]);
  expect(seen).toContain(`https://${MASK}@git.test/a.git`);
});

test("one project's settings garble no other project, no made-up token, and no patch", async () => {
  await using w = await world();
  const laptop = w.device("laptop");
  const first = w.repo({ ".env": "SORT_KEY=created_at\nDB_PASSWORD=sunflower\n" });
  w.model.script(call("bash", { command: "echo created_at; echo sun''flower" }), "Done.");
  await laptop.ok(["run", "look"], { cwd: first });
  expect(w.model.requests.at(-1)?.last).toBe(`created_at\n${MASK}\n`);

  const content = `order by created_at, sunflower\nconst sample = "ghp_${"Ab3".repeat(12)}";\n`;
  const [second, copy] = [w.repo(), w.repo()];
  w.model.script(call("write", { path: "a.txt", content }), "Done.");
  const task = await laptop.start("write", { cwd: second });
  const ask = await laptop.asked(task);
  expect(ask?.card?.action).not.toContain(MASK);
  await laptop.ok(["approve", ask?.id ?? ""]);
  await laptop.reaches(task, "done");
  await Bun.write(join(copy, "patch"), await laptop.ok(["diff", task]));
  git(copy, "apply", "patch");
  expect(readFileSync(join(copy, "a.txt"), "utf8")).toBe(content);
});
