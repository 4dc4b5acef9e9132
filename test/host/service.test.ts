/** The service's files for systemd and launchd, and when the daemon holds off sleep. */
// Needs: python3
import { expect, test } from "bun:test";
import { keepAwakeMs } from "../../src/host/daemon/keep-awake";
import { serviceOf } from "../../src/host/daemon/service";
import { homeOf } from "../../src/host/home/home";
import { MODEL_KEY } from "../support/model";

test("a service keeps the way to the model and to other devices, but no password", () => {
  const variables = {
    ANTHROPIC_BASE_URL: "https://gateway.example",
    NODE_EXTRA_CA_CERTS: "/etc/ours.pem",
    https_proxy: "http://proxy.example:3128",
    HTTP_PROXY: "ann:pw@proxy.example:3128",
  };
  const { text, kept, withheld } = serviceOf(homeOf(variables), variables, "linux") ?? {};
  expect(kept).toEqual(["ANTHROPIC_BASE_URL", "https_proxy", "NODE_EXTRA_CA_CERTS"]);
  expect(withheld).toEqual(["HTTP_PROXY"]);
  expect(text).toContain('Environment="ANTHROPIC_BASE_URL=https://gateway.example"');
  expect(text).not.toContain("ann:");
});

test("the launchd agent is a property list that keeps the daemon alive", () => {
  const variables = { BATON_HOME: "/Users/ann/R&D <baton>", PATH: "/bin:.:/opt/bin", OPENAI_API_KEY: MODEL_KEY };
  const { text = "", name } = serviceOf(homeOf(variables), variables, "darwin") ?? {};
  const parse = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
  const agent = JSON.parse(Bun.spawnSync(["python3", "-c", parse], { stdin: Buffer.from(text) }).stdout.toString());
  expect(agent).toMatchObject({ Label: name, KeepAlive: true, RunAtLoad: true });
  expect(agent.ProgramArguments).toEqual([process.execPath, "daemon", "--service"]);
  expect(agent.EnvironmentVariables).toEqual({ BATON_HOME: variables.BATON_HOME, PATH: "/bin:/opt/bin" });
  expect(serviceOf(homeOf(variables), variables, "win32")).toBeUndefined();
});

test("a task that waits for the user holds off sleep for a while, and only if another device could answer", () => {
  expect(keepAwakeMs({ status: "waiting" }, true)).toBe(15 * 60_000);
  expect(keepAwakeMs({ status: "waiting" }, false)).toBe(0);
  expect(keepAwakeMs({ status: "paused" }, true)).toBe(0);
});
