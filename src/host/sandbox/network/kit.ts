/** The files and variables that lead one command's tools to the daemon's proxy, and to the logins that it holds. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ToolContext } from "../../home/tool-context";
import { tryReadText, tryRealpath } from "../../os/fs";
import { basicLogin } from "../../os/http-login";
import { needProgram } from "../../os/programs";
import { type Environment, withGitSettings } from "../../shell/environment";
import { MAVEN_SETTINGS } from "../settings";
import { madeFolder, storageOf } from "../storage";
import { CERTIFICATE_VARIABLES, realHomeOf } from "../toolchains";
import { BRIDGED_PROGRAMS, bridgeScript } from "./bridge";
import { javaTrustStore } from "./java-trust-store";
import { PLACEHOLDER } from "./logins";
import type { Permit } from "./permit";

const USER = "baton";
const LOOPBACK = "localhost,127.0.0.1,::1";

/** The Proxy-Authorization header of a permit's requests. */
export const proxyLoginOf = ({ token }: Permit): string => basicLogin(USER, token);

/** With `proxiesLoopback`, requests to this machine go through the proxy too. */
export function proxyVariables(
  base: Environment,
  { token }: Permit,
  port: number,
  proxiesLoopback: boolean,
): Environment {
  const address = `http://${USER}:${token}@127.0.0.1:${port}`;
  const both = Object.entries({
    http_proxy: address,
    https_proxy: address,
    all_proxy: "",
    no_proxy: proxiesLoopback ? "" : LOOPBACK,
  });
  const properties = ["http", "https"].map(
    (scheme) =>
      `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${port} -D${scheme}.proxyUser=${USER} -D${scheme}.proxyPassword=${token}`,
  );
  const java = `${properties.join(" ")} -Djdk.http.auth.tunneling.disabledSchemes= -Daether.connector.http.useSystemProperties=true`;
  const variables = {
    ...base,
    ...Object.fromEntries(
      both.flatMap(([name, value]) => [
        [name, value],
        [name.toUpperCase(), value],
      ]),
    ),
    // These come before a proxy in a tool's own settings, which the sandbox cannot reach.
    ...{ npm_config_proxy: address, npm_config_https_proxy: address, PIP_PROXY: address, CARGO_HTTP_PROXY: address },
    ...{
      YARN_HTTP_PROXY: address,
      YARN_HTTPS_PROXY: address,
      NODE_USE_ENV_PROXY: "1",
      npm_config_update_notifier: "false",
    },
    MAVEN_OPTS: `${base.MAVEN_OPTS ?? ""} ${java}`,
    GRADLE_OPTS: `${base.GRADLE_OPTS ?? ""} ${java}`,
  };
  return withGitSettings(variables, { "http.proxy": address, "http.proxyAuthMethod": "basic" });
}

/** A folder that only this command's sandbox shows. It is beside the control socket, where paths are short enough for a socket. */
export class Kit {
  readonly folder: string;

  constructor(
    private readonly context: ToolContext,
    private readonly permit: Permit,
  ) {
    const folder = mkdtempSync(join(madeFolder(dirname(context.home.socket)), "k"));
    this.folder = tryRealpath(folder) ?? folder;
    permit.resources.defer(() => rmSync(folder, { recursive: true, force: true }));
  }

  /** gh is sent here in plain HTTP, since on macOS it cannot be told to trust another authority. */
  get ghSocket(): string {
    return join(this.folder, "gh");
  }

  /** `authorities` is the PEM bundle that the command is to trust, if the proxy opens its TLS. */
  equip(base: Environment, port: number, authorities: string | undefined): Environment {
    const { logins, signature, runsMaven } = this.permit.access;
    const script = bridgeScript(needProgram("bash", this.context), port, proxyLoginOf(this.permit));
    const [ssh = "", keygen = "", gpg = "", gpgsm = ""] = BRIDGED_PROGRAMS.map((name) =>
      this.write(name, script, 0o700),
    );
    const variables: Environment = { ...base, GIT_SSH_COMMAND: `'${ssh}'`, GIT_SSH_VARIANT: "ssh" };
    const bundle = authorities && this.write("authorities.pem", authorities);
    for (const name of bundle ? CERTIFICATE_VARIABLES : []) variables[name] = bundle ?? "";
    if (authorities && runsMaven) {
      const store = this.write("authorities.jks", javaTrustStore(authorities));
      variables.MAVEN_OPTS = `${base.MAVEN_OPTS ?? ""} -Djavax.net.ssl.trustStore=${store} -Djavax.net.ssl.trustStoreType=JKS`;
    }
    for (const { variable } of logins) if (variable) variables[variable] = PLACEHOLDER;

    // npm will not publish without a token.
    const tokens = logins.flatMap(({ url, from }) =>
      typeof from === "object" ? `${url.replace(/^\w+:|\/$/g, "")}/:_authToken=${PLACEHOLDER}` : [],
    );
    if (tokens.length > 0)
      variables.NPM_CONFIG_USERCONFIG = this.write(
        "npmrc",
        [tryReadText(base.NPM_CONFIG_USERCONFIG ?? "") ?? "", ...tokens, ""].join("\n"),
      );
    const api = logins.find(({ from }) => from === "gh");
    if (api) {
      this.write("config.yml", `version: "1"\nhttp_unix_socket: ${JSON.stringify(this.ghSocket)}\n`);
      const GH_HOST = new URL(api.url).host.replace(/^api\./, "");
      Object.assign(variables, {
        GH_HOST,
        GH_CONFIG_DIR: this.folder,
        GH_TOKEN: PLACEHOLDER,
        GH_ENTERPRISE_TOKEN: PLACEHOLDER,
        GH_NO_UPDATE_NOTIFIER: "1",
      });
    }
    const signers = { "gpg.program": gpg, "gpg.x509.program": gpgsm, "gpg.ssh.program": keygen };
    return withGitSettings(variables, { ...(signature && signers), "credential.helper": "" });
  }

  /** Before 3.9, Maven takes a proxy's login only from settings.xml, and no variable names that file but Java's home. */
  equipMaven(base: Environment, port: number): Environment {
    const home = realHomeOf(this.context.variables);
    const users = tryReadText(join(storageOf(this.context).settings, MAVEN_SETTINGS));
    const own = users?.includes("</settings>") ? users : "<settings></settings>";
    const login = `<username>${USER}</username><password>${this.permit.token}</password>`;
    const proxies = ["http", "https"].map(
      (scheme) =>
        `<proxy><id>${scheme}</id><protocol>${scheme}</protocol><host>127.0.0.1</host><port>${port}</port>${login}</proxy>`,
    );
    const store = own.includes("<localRepository>")
      ? ""
      : `<localRepository>\${user.home}/.m2/repository</localRepository>`;
    const text = own.replace("</settings>", () => `${store}<proxies>${proxies.join("")}</proxies></settings>`);
    madeFolder(dirname(join(this.folder, MAVEN_SETTINGS)));
    this.write(
      MAVEN_SETTINGS,
      text.replace(/\$\{user\.home\}/g, () => Bun.escapeHTML(home)),
    );
    return { ...base, MAVEN_OPTS: `${base.MAVEN_OPTS} -Duser.home=${this.folder}` };
  }

  private write(name: string, text: string | Buffer, mode = 0o600): string {
    writeFileSync(join(this.folder, name), text, { mode });
    return join(this.folder, name);
  }
}
