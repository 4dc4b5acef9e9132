/** `tailscale serve`: a lasting HTTPS address, inside the user's tailnet, for a loopback port. */
import * as z from "zod/mini";
import { Refusal } from "../../../sync/refusal";
import type { Variables } from "../os/variables";
import { LOOPBACK, urlOf } from "./address";

/** Where HTTPS is not yet enabled for the tailnet, `serve` prints how to enable it and then waits. */
const COMMAND_MS = 15_000;
const NO_HTTPS = "HTTPS is off for this tailnet. Turn on HTTPS Certificates at https://login.tailscale.com/admin/dns";
const HTTPS_PORTS = [443, 8443, 10_000];

/** The Mac app puts no command on the PATH. Its own program acts as one when TAILSCALE_BE_CLI is set. */
const MAC_APP = "Applications/Tailscale.app/Contents/MacOS";

const maybe = z.nullish;
const Status = z.object({
  BackendState: z.string(),
  CertDomains: maybe(z.array(z.string())),
  Self: maybe(z.object({ DNSName: z.string() })),
});
const Site = z.object({ Handlers: z.record(z.string(), z.object({ Proxy: maybe(z.string()) })) });
const Served = z.nullable(
  z.object({
    TCP: maybe(z.record(z.string(), z.unknown())),
    Web: maybe(z.record(z.string(), Site)),
    AllowFunnel: maybe(z.record(z.string(), z.boolean())),
  }),
);

export const findTailscale = (variables: Variables): string | null =>
  Bun.which("tailscale", { PATH: variables.PATH ?? "" }) ??
  Bun.which("Tailscale", { PATH: ["", variables.HOME ?? ""].map((root) => `${root}/${MAC_APP}`).join(":") });

/** Returns the address. It never replaces, or shares an origin with, anything else that Tailscale serves. */
export async function serveOnTailnet(port: number, variables: Variables): Promise<string> {
  const status = await ask(Status, ["status", "--json"], variables);
  const name = status.Self?.DNSName.replace(/\.$/, "");
  if (status.BackendState !== "Running") throw new Refusal("Tailscale is not connected. Run: tailscale up");
  if (!name) throw new Refusal("This device has no name in its tailnet. Turn on MagicDNS in Tailscale's settings.");
  if (status.CertDomains === null || status.CertDomains?.length === 0) throw new Refusal(NO_HTTPS);

  const served = await ask(Served, ["serve", "status", "--json"], variables);
  const target = urlOf(LOOPBACK, port);
  const servesUs = (all: z.infer<typeof Served>, https: number) =>
    all?.Web?.[`${name}:${https}`]?.Handlers["/"]?.Proxy === target;
  const ours = HTTPS_PORTS.find((https) => servesUs(served, https));
  const https = ours ?? HTTPS_PORTS.find((free) => !served?.TCP?.[free] && !served?.AllowFunnel?.[`${name}:${free}`]);
  if (!https)
    throw new Refusal(`Tailscale already serves ports ${HTTPS_PORTS.join(", ")}. Free one: tailscale serve status`);
  if (!ours) {
    // Without HTTPS, `serve` prints how to enable it and may exit with 0, so only its status shows what it did.
    const said = await run(["serve", "--bg", `--https=${https}`, target], variables);
    if (!servesUs(await ask(Served, ["serve", "status", "--json"], variables), https))
      throw new Refusal(`Tailscale did not start serving. ${said.trim() || NO_HTTPS}`);
  }
  return new URL(`https://${name}:${https}`).origin;
}

async function ask<T>(schema: z.ZodMiniType<T>, args: string[], variables: Variables): Promise<T> {
  const output = await run(args, variables);
  try {
    return schema.parse(JSON.parse(output));
  } catch {
    throw new Refusal(`\`tailscale ${args.join(" ")}\` printed something unexpected. Upgrade Tailscale, or use --url.`);
  }
}

async function run(args: string[], variables: Variables): Promise<string> {
  const program = findTailscale(variables);
  if (!program) throw new Refusal("The tailscale command was not found. Install Tailscale, or use --url or --listen.");
  const child = Bun.spawn([program, ...args], {
    env: { ...variables, TAILSCALE_BE_CLI: "1" },
    stderr: "pipe",
    timeout: COMMAND_MS,
  });
  const [stdout, stderr] = [new Response(child.stdout), new Response(child.stderr)];
  const [output, errors, exit] = await Promise.all([stdout.text(), stderr.text(), child.exited]);
  if (exit !== 0) throw new Refusal(`\`tailscale ${args.join(" ")}\` failed: ${`${output}${errors}`.trim()}`);
  return output;
}
