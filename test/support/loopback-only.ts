// Needs: namespaces ip
import { expect, test } from "bun:test";

const AS_ROOT = process.getuid?.() === 0 ? [] : ["--map-root-user"];

/** Runs a file's tests in a network namespace that has only loopback, so that a vendor's own address leads nowhere. */
export function loopbackOnly(file: string, tests: () => void): void {
  if (process.env.LOOPBACK_ONLY) {
    tests();
    return;
  }
  test("in a network namespace that has only loopback", async () => {
    const script = 'ip link set lo up && exec "$0" test --timeout 60000 "$1"';
    const child = Bun.spawn(["unshare", "--net", ...AS_ROOT, "sh", "-c", script, process.execPath, file], {
      env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin`, LOOPBACK_ONLY: "1" },
      stderr: "pipe",
    });
    const report = await child.stderr.text();
    expect(await child.exited, report).toBe(0);
  }, 240_000);
}
