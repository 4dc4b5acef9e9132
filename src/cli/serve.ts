/** `baton serve`: gives a member with a public address HTTPS, and makes it the one that serves the phone's page. */
import { Refusal } from "../../sync/refusal";
import { connect, variables } from "../client/connect";
import { sshCommand, sshHostOf } from "../host/net/ssh/command";
import { SiteChoice } from "../task/messages/peer-calls";
import { plain } from "../task/plain";
import { requireConsent } from "./keypress";
import { type Output, report } from "./print";

const LETS_ENCRYPT = "https://acme-v02.api.letsencrypt.org/directory";

interface ServeOptions extends Output {
  address?: string;
  acme?: string;
  off?: boolean;
  yes?: boolean;
}

/** The name or address that ssh's config gives a destination. */
function hostNameOf(destination: string): string | undefined {
  const { stdout } = Bun.spawnSync(sshCommand(sshHostOf(destination, variables()), ["-G", destination]));
  return /^hostname (\S+)/m.exec(String(stdout))?.[1];
}

export async function serve(device: string | undefined, options: ServeOptions): Promise<void> {
  const connection = await connect();
  const { key, name, destination, page } = await connection.call("siteOf", { device });
  if (options.off) {
    await connection.call("serve", { key, choice: null });
    return report(options, { name, url: null }, () => plain(`${name} no longer serves HTTPS.`));
  }
  const address = options.address ?? (destination && hostNameOf(destination));
  if (!address) throw new Refusal(`Give the public name or IP address of ${name} with --address.`, "usage");
  const choice = SiteChoice.safeParse({ address: address.toLowerCase(), directory: options.acme ?? LETS_ENCRYPT }).data;
  if (!choice) throw new Refusal("--address takes a host name or an IP address, and --acme an https:// URL.", "usage");
  const warnings = [
    `${name} will serve the phone's page at ${address}, on ports 443 and 80, open to the internet.`,
    `Whoever controls ${name} can change that page, and so act as the phone: see every task and approve anything.`,
    `The certificate comes from ${new URL(choice.directory).host}, under its terms of service, and the address goes into public logs.`,
    ...(page
      ? [`The page is now at ${page}. A phone that pairs at a new address is a new device, so revoke the old one.`]
      : []),
  ];
  console.error(plain(warnings.join("\n")));
  await requireConsent("Go on?", options.yes);
  const url = await connection.call("serve", { key, choice });
  report(options, { name, url }, () =>
    plain(`${name} serves ${url}, and renews its certificate. Add a device with: baton pair`),
  );
}
