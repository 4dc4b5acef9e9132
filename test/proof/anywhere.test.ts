// Needs: git ps ip nft namespaces sandbox sshd pebble tcpdump openssl chromium dbus-daemon systemd-inhibit
import { expect, test } from "bun:test";
import { join } from "node:path";
import { runInNamespaces, TRIAL_MS } from "../support/namespaces";

test.concurrent.each([
  [
    "five commands and a scan join a laptop, a desktop and a phone behind NAT through a VM that learns nothing",
    "group",
  ],
  ["a handoff adds an ssh host, which is kept in step, or left clean if it lacks something", "ssh"],
  ["a task follows its user to an ssh host, where the phone steers it and from which it brings it back", "standby"],
  ["a host of another platform gets its binary from the release", "release"],
  ["an ACME server certifies an IP address and a name, and a certificate is renewed", "certificates"],
  ["two computers on a local network find each other after an address changes", "lan"],
])(
  "%s",
  async (_, trial) => expect(await runInNamespaces(join(import.meta.dir, "anywhere/main.ts"), trial)).toBe("passed\n"),
  TRIAL_MS,
);
