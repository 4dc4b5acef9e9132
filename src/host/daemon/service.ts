/** How the system's service manager is told to keep a daemon running: the file to write, and the commands to give. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { Refusal } from "../../../sync/refusal";
import { CLOUD_SETTINGS } from "../../agent/models/cloud-settings";
import { urlNameOf, VENDORS } from "../../agent/models/vendors";
import type { Home } from "../home/home";
import type { Variables } from "../os/variables";

const RESTART_SECONDS = 1;
/** Where the home and the user's programs are, and the way to the model: a saved key may be a gateway's, not the vendor's. */
const KEPT = [
  ...["PATH", "LANG", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "BATON_HOME", "BATON_DEVICE", "BATON_MODEL"],
  ...[...VENDORS.keys()].map(urlNameOf),
  ...[...CLOUD_SETTINGS.values()].flat().flatMap(({ variables }) => variables),
  ...["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]),
  "NODE_EXTRA_CA_CERTS",
];

export interface Service {
  name: string;
  file: string;
  text: string;
  /** The variables that the file sets, and those left out of it because they hold a password. */
  kept: string[];
  withheld: string[];
  /** Fails if the service manager is out of reach. */
  probe: string[];
  start: string[][];
  stop: string[];
  /** Its output matches `running` while the service has a process. */
  query: string[];
  running: RegExp;
}

type Managed = Omit<Service, "kept" | "withheld">;

interface Plan {
  /** Empty for the usual home. Each other home has a service of its own. */
  suffix: string;
  command: string[];
  environment: [string, string][];
  log: string;
  variables: Variables;
}

const unitWord = (word: string): string => JSON.stringify(word.replaceAll("%", "%%"));

function systemd({ suffix, command: [program = "", ...args], environment, log, variables }: Plan): Managed {
  if (/["'\\\p{Cc}]/u.test(program + log))
    throw new Refusal(`systemd takes no quote or backslash in a path, and ${program} or ${log} has one. Move it.`);
  const name = `baton${suffix}.service`;
  const config = variables.XDG_CONFIG_HOME || join(homedir(), ".config");
  const text = `[Unit]
Description=baton, a local AI agent
StartLimitIntervalSec=0

[Service]
ExecStart=${unitWord(program)} ${args.join(" ")}
${environment.map((pair) => `Environment=${unitWord(pair.join("="))}`).join("\n")}
StandardError=append:${log.replaceAll("%", "%%")}
Restart=always
RestartSec=${RESTART_SECONDS}
# The daemon's commands end with it. The apps that a task opened on the desktop are the user's, and stay.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
  const control = (...words: string[]) => ["systemctl", "--user", ...words];
  return {
    name,
    file: join(config, "systemd", "user", name),
    text,
    probe: control("show-environment"),
    start: [control("daemon-reload"), control("enable", "--now", name)],
    stop: control("disable", "--now", name),
    query: control("is-active", name),
    running: /^active/,
  };
}

const plistText = (text: string): string => `<string>${Bun.escapeHTML(text)}</string>`;

function launchd({ suffix, command, environment, log }: Plan): Managed {
  const name = `baton${suffix}.daemon`;
  const file = join(homedir(), "Library", "LaunchAgents", `${name}.plist`);
  const text = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${plistText(name)}
  <key>ProgramArguments</key><array>${command.map(plistText).join("")}</array>
  <key>EnvironmentVariables</key><dict>${environment.map(([key, value]) => `<key>${key}</key>${plistText(value)}`).join("")}</dict>
  <key>StandardErrorPath</key>${plistText(log)}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>${RESTART_SECONDS}</integer>
  <key>ProcessType</key><string>Interactive</string>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
`;
  const domain = `gui/${process.getuid?.()}`;
  return {
    name,
    file,
    text,
    probe: ["launchctl", "print", domain],
    start: [["launchctl", "bootstrap", domain, file]],
    stop: ["launchctl", "bootout", `${domain}/${name}`],
    query: ["launchctl", "print", `${domain}/${name}`],
    running: /^\s*state = running/m,
  };
}

/** Undefined on a platform with no service manager that baton knows. */
export function serviceOf(home: Home, variables: Variables, platform = process.platform): Service | undefined {
  const chosen = variables.BATON_HOME && home.root;
  const PATH = variables.PATH?.split(":").filter(isAbsolute).join(":");
  const wanted: Variables = { ...variables, PATH, BATON_HOME: chosen };
  const names = KEPT.filter((name) => wanted[name]);
  const withheld = names.filter((name) => /_(URL|PROXY)$/i.test(name) && wanted[name]?.includes("@"));
  const kept = names.filter((name) => !withheld.includes(name));
  const plan: Plan = {
    suffix: chosen ? `-${Bun.hash.crc32(chosen).toString(16)}` : "",
    command: [process.execPath, "daemon", "--service"],
    environment: kept.map((name) => [name, wanted[name] ?? ""]),
    log: home.log,
    variables,
  };
  const managed = platform === "linux" ? systemd(plan) : platform === "darwin" ? launchd(plan) : undefined;
  return managed && { ...managed, kept, withheld };
}

/** A path that the service manager refuses has no service. */
export const hasService = (home: Home, variables: Variables): Promise<boolean> =>
  Promise.try(() => existsSync(serviceOf(home, variables)?.file ?? "")).catch(() => false);
