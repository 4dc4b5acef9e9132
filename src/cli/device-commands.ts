/** The command line's commands for devices. */
import { Argument, type Command, Option } from "commander";
import { passLength } from "../client/pass-length";
import { SERVICE_NAMES } from "../host/chat/services";

export function addDeviceCommands(command: (usage: string, description: string) => Command): void {
  const passOption = new Option("--for <time>", "how long its pass lasts, such as 1h or 7d").argParser(passLength);
  const roleOption = (text: string) => new Option("--role <role>", text).choices(["worker", "view", "steer", "admin"]);
  const pairingCommand = (usage: string, description: string) =>
    command(usage, description)
      .option("--listen <host:port>", "listen on this address, over plain HTTP")
      .option("--url <url>", "the address of your HTTPS proxy")
      .addOption(new Option("--tailscale", "serve through Tailscale").conflicts(["listen", "url"]))
      .addOption(roleOption("what the device may do"))
      .addOption(passOption);
  pairingCommand("pair", "show a link and QR code that add another device to the group")
    .option("--only", "pair it with this computer alone")
    .addOption(new Option("--page", "serve the phone's page from this computer from now on").conflicts("only"))
    .action(async (options) => (await import("./pair")).pair(options));
  command("add <host>", "make an ssh destination one of your devices")
    .addOption(roleOption("what it may do; unset, a worker"))
    .option("--from <release>", "a release's URL or folder, for a host of another platform")
    .option("--no-key", "do not offer to copy the model key")
    .option("--yes", "copy the model key without asking")
    .action(async (host, options) => (await import("./add")).add(host, options));
  command("serve [device]", "give a member with a public address HTTPS, and serve the phone's page from it")
    .option("--address <name-or-ip>", "its public address; unset, the one in ssh's config")
    .option("--acme <url>", "an ACME directory, in place of Let's Encrypt's")
    .addOption(new Option("--off", "stop serving").conflicts(["address", "acme"]))
    .option("--yes", "do not ask")
    .action(async (device, options) => (await import("./serve")).serve(device, options));
  command("group", "bring the pairings from before groups into this device's group")
    .option("--yes", "do not ask")
    .action(async (options) => (await import("./group")).group(options));
  pairingCommand(
    "allow <device>",
    "change a member's role, or let in a phone that is paired with another computer alone",
  ).action(async (device, options) => (await import("./allow")).allow(device, options));
  command("join <link>", "pair with the device that showed a link")
    .option("--yes", "if this device was revoked, take a new key although that ends its other pairings")
    .action(async (link, options) => (await import("./join")).join(link, options));
  command("devices", "list devices")
    .option("--all", "also those that are revoked, or paired elsewhere")
    .action(async (options) => (await import("./devices")).devices(options));
  command("revoke <device>", "cut a device off, and say which computers have confirmed it").action(
    async (device, options) => (await import("./revoke")).revoke(device, options),
  );
  command("confirm <device>", "renew a device's pass")
    .addOption(passOption)
    .option("--yes", "do not ask")
    .action(async (device, options) => (await import("./confirm")).confirm(device, options));
  command("folders", "list, add or remove the folders that other devices may start tasks in")
    .addArgument(new Argument("[action]").choices(["add", "remove"]))
    .argument("[path]", "the folder", ".")
    .action(async (action, path, options) => (await import("./folders")).folders(action, path, options));
  command("chat", "use baton from Telegram or Slack: pair an account, or turn that off")
    .addArgument(new Argument("[action]").choices(["status", "pair", "off"]).default("status"))
    .addArgument(new Argument("[service]").choices(SERVICE_NAMES))
    .addOption(new Option("--role <role>", "what the account may do; unset, steer").choices(["view", "steer"]))
    .addOption(passOption)
    .option("--file", "save the token in a file, and not in the keychain")
    .option("--yes", "do not ask")
    .action(async (action, service, options) => (await import("./chat")).chat(action, service, options));
  command("notify", "show or test notifications, or turn ntfy on or off")
    .addArgument(new Argument("[action]").choices(["status", "test", "ntfy", "off"]).default("status"))
    .argument("[url]", "an ntfy server or topic")
    .action(async (action, url, options) => (await import("./notify")).notify(action, url, options));
}
