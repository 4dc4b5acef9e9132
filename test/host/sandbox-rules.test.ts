/** The sandbox's pure parts: checking mounts, and writing a Seatbelt profile. */
import { expect, test } from "bun:test";
import { findMisplacedMount } from "../../src/host/sandbox/linux/mountinfo";
import { seatbeltProfile } from "../../src/host/sandbox/macos/profile";

test("a mount that came through a link, or landed elsewhere, is noticed", () => {
  const outer = "1 0 8:1 / / rw\n2 1 8:2 /users /home rw";
  const check = (table: string) => findMisplacedMount([["/home/a b/.git", "write"]], table, outer);
  expect(check("3 1 8:2 /users/a\\040b/.git /home/a\\040b/.git rw")).toBeUndefined();
  expect(check("3 1 8:2 /users/.ssh /home/a\\040b/.git rw")).toBe("/home/a b/.git");
  expect(check("3 1 8:2 /users/a\\040b/.git /tmp/x rw")).toBe("/home/a b/.git");
});

test("a Seatbelt profile puts inner rules after outer ones, and quotes paths", () => {
  const rules: [string, "write" | "hide"][] = [
    ['/w "x"', "write"],
    ['/w "x"/.env', "hide"],
  ];
  const profile = seatbeltProfile({ rules, protectedPaths: [] }, { workspace: "/w", network: "none", own: [] });
  expect(profile).toContain(
    'file-write* (subpath "/w \\"x\\""))\n(deny file-read-data file-write* (subpath "/w \\"x\\"/.env"))',
  );
  expect(profile).not.toContain('"*:*"');
});
