import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../support/model";
import { world } from "../../support/world";

test("the binary gives the model a progress bar's last state, from a command or a job, and a PDF's text", async () => {
  await using w = await world();
  const cwd = w.repo({ "a.pdf": readFileSync(join(import.meta.dir, "../../fixtures/three-pages.pdf")) });
  const command = `for n in $(seq 5000); do printf '\\r%s of 5000' $n; [ $n != 2500 ] || echo ' warning: low disk'; done >&2`;
  w.model.script(
    call("bash", { command }),
    call("bash", { command, background: true }),
    call("job", { id: 1, wait: 60 }),
    call("read", { path: "a.pdf" }),
    "Done.",
  );
  await w.device("laptop").ok(["run", "go", "--auto"], { cwd });
  const [direct, started, rest, pdf] = w.model.requests.at(-1)?.results ?? [];
  expect(direct).toBe(
    "2500 of 5000 warning: low disk\n5000 of 5000\n[4998 lines were drawn over, as in a terminal.]\n",
  );
  expect(started + rest).toMatch(/low disk.*5000 of 5000/s);
  expect((started + rest).length).toBeLessThan(500);
  expect(pdf).toContain("안녕하세요");
});
