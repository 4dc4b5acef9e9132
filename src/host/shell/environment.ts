/** Chooses the environment variables that a command is given: those known to be harmless, and those the user names. */
import { includes } from "../../task/boundary";
import { isSecretName } from "../../task/policy/secret-names";
import { secretsIn } from "../../task/policy/secrets";
import type { Variables } from "../os/variables";

export type Environment = Record<string, string>;

/** `*` stands for any text. Case is ignored, as Windows and the proxy variables' readers ignore it. */
const anyOf = (names: string) => new RegExp(`^(${names.trim().replaceAll("*", ".*").split(/\s+/).join("|")})$`, "i");

/** Settings of the system and of toolchains. One that holds a secret, by its name or its shape, is still left out. */
const HARMLESS = anyOf(`
  PATH HOME USER LOGNAME SHELL HOSTNAME LANG LANGUAGE LC_* TZ TERM COLORTERM NO_COLOR FORCE_COLOR CLICOLOR* COLUMNS LINES
  EDITOR VISUAL PAGER MANPATH INFOPATH CI DEBUG EMAIL SOURCE_DATE_EPOCH DEBIAN_FRONTEND DO_NOT_TRACK *_TELEMETRY_*
  XDG_*_HOME XDG_*_DIRS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_* *_CA_BUNDLE *_CA_CERTS* *_CERT_FILE
  GIT_* GH_HOST GH_REPO HUSKY PRE_COMMIT_* LEFTHOOK*
  CC CXX CPP AR LD FC *FLAGS *LIBRARY_PATH CPATH *INCLUDE_PATH PKG_CONFIG* CMAKE_* CCACHE_* SCCACHE_* OPENSSL_* VCPKG_*
  OMP_* OPENBLAS_* MKL_* CUDA_* SDKROOT DEVELOPER_DIR MACOSX_* HOMEBREW_* NIX_* LOCALE_ARCHIVE
  NODE_* NPM_CONFIG_* NVM_* FNM_* VOLTA_* COREPACK_* PNPM_* YARN_* BUN_* DENO_* PLAYWRIGHT_* PUPPETEER_* CHROME_*
  PYTHON* PYENV_* PIP_* PIPX_* UV_* POETRY_* PDM_* TOX_* PYTEST_* VIRTUAL_ENV* CONDA_* MAMBA_* HF_HOME HF_HUB_*
  CARGO_* RUST* CGO_* GO111MODULE GOARCH GOOS GOBIN GOCACHE GODEBUG GOEXPERIMENT GOINSECURE GOMAXPROCS GOMODCACHE
  GONOPROXY GONOSUMDB GOPATH GOPRIVATE GOPROXY GOROOT GOSUMDB GOTOOLCHAIN GOWORK
  JAVA_* JDK_* _JAVA_OPTIONS CLASSPATH MAVEN_* M2_HOME GRADLE_* SDKMAN_* ANDROID_HOME ANDROID_SDK_* ANDROID_NDK_*
  RUBY* RBENV_* GEM_HOME GEM_PATH BUNDLE_PATH BUNDLE_GEMFILE RAILS_ENV RACK_ENV MIX_* PERL* DOTNET_* NUGET_PACKAGES
  OPAM* OCAML* ASDF_* MISE_*`);

/** These name things that only a command with no sandbox can reach, or that Windows needs. */
const HOST_ONLY = anyOf(`
  DISPLAY WAYLAND_DISPLAY XAUTHORITY SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS GPG_AGENT_INFO GPG_TTY GNUPGHOME TMUX*
  STY DBUS_* XDG_* BATON_HOME TMPDIR TMP TEMP BROWSER WSL* GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_CONFIG_GLOBAL
  DOCKER_* CONTAINER_HOST KUBECONFIG AWS_PROFILE AWS_*REGION CLOUDSDK_* GH_CONFIG_DIR PGHOST PGPORT PGUSER PGDATABASE
  SYSTEM* WINDIR COMSPEC PATHEXT USERPROFILE USERNAME USERDOMAIN *APPDATA HOMEDRIVE HOMEPATH PROGRAM* COMMONPROGRAM*
  ALLUSERSPROFILE PUBLIC OS PROCESSOR_* NUMBER_OF_PROCESSORS COMPUTERNAME PSMODULEPATH MSYS*`);
/** A sandbox has its own in their place. */
const NOT_IN_SANDBOX = anyOf("GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_CONFIG_GLOBAL NPM_CONFIG_USERCONFIG");
/** A terminal's or a desktop's own, which no build misses. */
const UNMISSED = anyOf("_ PWD OLDPWD SHLVL PS1 PS2 LS_COLORS LESS* MAIL SSH_* TERM_* BATON_*");
/** These make bash run code before the command that was approved, code that could set the secrets again. */
const SHELL_START_UP = /^(BASH_ENV|ENV|SHELLOPTS|BASHOPTS|BASH_FUNC_.*)$/;
/** git fails if one of a numbered set is missing, so a secret among them is emptied instead. */
const GIT_SETTING = /^GIT_CONFIG_(KEY|VALUE)_\d+$/;
const URL_LOGIN = /(?<=:\/\/)[^/@\s]+@/g;
/** The proxy in the daemon signs in to these registries itself. */
const REGISTRY_ADDRESS = anyOf("*_INDEX_URL *_INDEX *_REGISTRY GOPROXY");

function only(variables: Variables, keep: (name: string, value: string) => boolean): Environment {
  const kept: Environment = {};
  for (const [name, value] of Object.entries(variables))
    if (value !== undefined && keep(name, value)) kept[name] = value;
  return kept;
}

export const definedOnly = (variables: Variables): Environment => only(variables, () => true);

export const withoutLogins = (text: string): string => text.replace(URL_LOGIN, "");

/** An editor or a password prompt would wait for a person who is not there. */
export const UNATTENDED: Environment = { GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0" };

function withoutModelKeys(variables: Variables, modelKeys: string[]): Environment {
  const keys = modelKeys.flatMap((name) => variables[name] || []);
  return only(
    variables,
    (name, value) => !modelKeys.includes(name) && !keys.includes(value) && !SHELL_START_UP.test(name),
  );
}

const isSecret = (name: string, value: string): boolean => secretsIn({ [name]: value }).length > 0;

/** Stricter than masking, which must spare ordinary words: here a weak password counts too, also inside options. */
const mayBeSecret = (name: string, value: string): boolean =>
  (isSecretName(name) && !/^([/~].*|\d?|true|false)$/i.test(value)) || /(password|passwd|secret|token)=\S/i.test(value);

/** For a program that the user set up, such as an MCP server. */
export const withoutSecrets = (variables: Variables, modelKeys: string[]): Environment =>
  only(withoutModelKeys(variables, modelKeys), (name, value) => GIT_SETTING.test(name) || !isSecret(name, value));

export interface Passing {
  modelKeys: string[];
  sandbox: boolean;
  /** What the user has named. A model's key is left out even then. */
  named?: string[];
}

export function forCommand(variables: Variables, { modelKeys, sandbox, named = [] }: Passing): Environment {
  const passed: Environment = {};
  for (const [name, whole] of Object.entries(withoutModelKeys(variables, modelKeys))) {
    const value = REGISTRY_ADDRESS.test(name) ? withoutLogins(whole) : whole;
    const isHarmless = HARMLESS.test(name) && !mayBeSecret(name, value);
    const isKnown = sandbox ? isHarmless && !NOT_IN_SANDBOX.test(name) : isHarmless || HOST_ONLY.test(name);
    if (named.some((pattern) => includes(`env:${pattern}`, `env:${name}`))) passed[name] = whole;
    else if (isKnown && !isSecret(name, value)) passed[name] = value;
    else if (GIT_SETTING.test(name)) passed[name] = name.includes("KEY") ? value : "";
  }
  return passed;
}

/** The names of the user's variables that a command lacks, and that a grant would give it. */
export const withheldNames = (variables: Variables, passed: Environment, modelKeys: string[]): string[] =>
  Object.keys(withoutModelKeys(variables, modelKeys)).filter(
    (name) =>
      !(name in passed) && /^\w+$/.test(name) && ![UNMISSED, HOST_ONLY, NOT_IN_SANDBOX].some((list) => list.test(name)),
  );

/** git reads these after every config file. */
export function withGitSettings(environment: Environment, settings: Record<string, string>): Environment {
  const result = { ...environment };
  let count = Number(environment.GIT_CONFIG_COUNT ?? 0);
  for (const [key, value] of Object.entries(settings)) {
    result[`GIT_CONFIG_KEY_${count}`] = key;
    result[`GIT_CONFIG_VALUE_${count++}`] = value;
  }
  return count > 0 ? { ...result, GIT_CONFIG_COUNT: String(count) } : result;
}
