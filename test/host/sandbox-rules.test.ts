/** The sandbox's pure parts: checking mounts, and writing a Seatbelt profile. */
import { expect, test } from "bun:test";
import { findMisplacedMount } from "../../src/host/sandbox/linux/mountinfo";
import { seatbeltProfile } from "../../src/host/sandbox/macos/profile";
import { parseLsof } from "../../src/host/shell/sockets";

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

test("a Seatbelt profile lets only a command that is online reach the services that check certificates", () => {
  const profileOf = (network: "none" | "proxy" | "all") =>
    seatbeltProfile({ rules: [], protectedPaths: [] }, { workspace: "/w", network, own: [] });
  const opens = (profile: string) => [profile.includes("trustd"), profile.includes('"*:*"')];
  expect([profileOf("none"), profileOf("proxy"), profileOf("all")].map(opens)).toEqual([
    [false, false],
    [true, false],
    [true, true],
  ]);
});

test("lsof's listeners are told from its connections, and from those that loopback does not reach", () => {
  expect(parseLsof("p1\nf4\nn*:3000\nn[::1]:5173\nn192.168.1.2:80\nn127.0.0.1:3000->127.0.0.1:50000\n")).toEqual([
    { host: "127.0.0.1", port: 3000, isListening: true },
    { host: "::1", port: 5173, isListening: true },
    { host: undefined, port: 80, isListening: true },
    { host: "127.0.0.1", port: 3000, isListening: false },
  ]);
});
