/** What well-known programs do. One that is not listed is `run`, and its arguments are `mention`s. */
import { REMOTE } from "./remote";
import { byProgram, type Case, DESTROYS, ONLINE, PUBLISHES, READS, type Rule, type Rules, sub, VERSION } from "./rule";

const ADDRESS = String.raw`(\d+|\$|/[^/]*/)`;
/** A sed script that only prints, deletes and substitutes: none of its commands runs a program or writes a file. */
const PLAIN_SED = String.raw`(${ADDRESS}(,\+?${ADDRESS})?)?([pdq=]|s/[^/]*/[^/]*/[gipI\d]*)`;

const FILES: Rules = [
  [
    "echo printf true false : pwd whoami id uname nproc printenv seq expr basename dirname tr which whereis type uptime ps free locale getconf arch set shopt unset exit return break continue shift read wait",
    { does: READS, operands: "text" },
  ],
  ["date", { does: READS, operands: "text", cases: [{ flags: "-s --set", does: ["run"] }] }],
  ["sleep kill pkill killall alias", { operands: "text" }],
  ["ls stat du df realpath readlink test [", { does: READS, operands: "list" }],
  ["tree", { does: READS, operands: "list", options: { text: "-I -P -L", write: "-o" } }],
  [
    "cat tac nl wc rev od hexdump strings file cmp comm diff paste column fold zcat md5sum sha1sum sha256sum sha512sum shasum cksum",
    { does: READS, operands: "read" },
  ],
  ["head tail", { does: READS, operands: "read", options: { text: "-n -c" } }],
  ["cut", { does: READS, operands: "read", options: { text: "-d -f -c -b" } }],
  ["base64", { does: READS, operands: "read", options: { text: "-w", write: "-o" } }],
  [
    "sort",
    {
      does: READS,
      operands: "read",
      options: { text: "-t -k", write: "-o --output" },
      cases: [{ flags: "--compress-program", does: ["run"] }],
    },
  ],
  ["uniq xxd", { does: READS, first: "read", operands: "write", options: { text: "-f -s -w -l" } }],
  [
    "grep egrep fgrep rg",
    {
      does: READS,
      first: "text",
      operands: "read",
      options: {
        text: "-e --regexp -A -B -C -m -g --glob -t --type --include --exclude --exclude-dir",
        read: "-f --file",
      },
      cases: [
        { flags: "--pre --hostname-bin", does: ["run"] },
        { flags: "-e --regexp -f --file --files", first: "read" },
      ],
    },
  ],
  ["jq", { does: READS, first: "text", operands: "mention" }],
  [
    "sed",
    {
      first: "text",
      operands: "read",
      options: { text: "-e --expression", script: "-f --file" },
      cases: [
        { line: /(^| )(-[a-zE]*i|--in-place)/, flags: "-e --expression -f --file", first: "move", operands: "move" },
        { flags: "-i --in-place", operands: "move" },
        { flags: "-e --expression -f --file", first: "read" },
        { words: new RegExp(`^${PLAIN_SED}(; ?${PLAIN_SED})*( [^;\\s]{2,})*$`), does: READS },
      ],
    },
  ],
  [
    "awk gawk mawk",
    {
      does: READS,
      first: "text",
      operands: "read",
      options: { text: "-F -v", script: "-f" },
      cases: [
        { flags: "-f", does: ["run"], first: "read" },
        { line: /system|getline|[|>@]|(^| )-[^Fv]/, does: ["run"] },
      ],
    },
  ],
  ["tee touch", { operands: "write", options: { text: "-d -t" } }],
  ["mkdir", { operands: "make", options: { text: "-m" } }],
  ["truncate", { operands: "edit", options: { text: "-s" } }],
  ["chmod chown chgrp", { first: "text", operands: "edit" }],
  [
    "cp install",
    {
      operands: "read",
      last: "write",
      options: { write: "-t --target-directory", text: "-m" },
      cases: [
        { flags: "-t --target-directory", last: "read" },
        { flags: "-r -R -a --recursive --archive", last: "make" },
      ],
    },
  ],
  ["ln", { last: "make" }],
  [
    "mv",
    {
      operands: "move",
      last: "make",
      options: { write: "-t --target-directory" },
      cases: [{ flags: "-t --target-directory", last: "move" }],
    },
  ],
  ["rm rmdir unlink", { operands: "move", cases: [{ flags: "-r -R --recursive", operands: "wipe" }] }],
  ["shred", { does: DESTROYS, operands: "move" }],
  ["dd", { cases: [{ line: /(^| )of=\/dev\/(?!null|std)/, does: DESTROYS }] }],
  ["mkfs wipefs fdisk parted dropdb", { does: DESTROYS }],
  ["psql mysql sqlite3 redis-cli", { cases: [{ line: /\b(drop (database|schema)|flushall)\b/i, does: DESTROYS }] }],
];

const WRAPPERS: Rules = [
  ["command", { does: READS, wraps: 0, cases: [{ flags: "-v -V", operands: "text" }] }],
  ["builtin time nice stdbuf", { does: READS, wraps: 0, options: { text: "-n -f -i -o -e" } }],
  ["env", { does: READS, wraps: 0, options: { text: "-u --unset", folder: "-C --chdir", code: "-S --split-string" } }],
  ["timeout", { does: READS, wraps: 1, options: { text: "-s --signal -k --kill-after" } }],
  ["xargs", { does: READS, wraps: 0, options: { text: "-I -n -P -L -d -s -E", read: "-a --arg-file" } }],
  ["exec nohup setsid busybox watch ionice caffeinate", { wraps: 0, options: { text: "-a -n -c" } }],
  ["flock", { wraps: 1, options: { text: "-w" } }],
  [
    "npx bunx pnpx",
    {
      wraps: 0,
      reaches: "npm",
      options: { text: "-p --package", code: "-c" },
      cases: [{ flags: "-y --yes", does: ONLINE }],
    },
  ],
  ["uvx", { does: ONLINE, reaches: "pip", wraps: 0, options: { text: "--from --with" } }],
  ["sudo doas pkexec", { does: ["host", "outside"], wraps: 0, options: { text: "-u -g -p" } }],
  ["su", { does: ["host", "outside"], operands: "text", options: { code: "-c" } }],
];

const INSTALLS = sub("install|i|ci|add|update|up|upgrade|outdated|audit|view|info|search|dlx|create");
const SHORT_VERSION = { ...VERSION, line: /^(--version|-v)$/ };
const DEPLOYS: Case = { words: /(^| )(deploy|publish|nuget push)( |$)/, does: PUBLISHES, reaches: "any" };
const PYTHON_INDEXES = "-i --index-url --extra-index-url --index --default-index --repository-url";

const NPM: Rule = {
  implies: { script: "package.json" },
  reaches: "npm",
  options: { folder: "--prefix -C --cwd --dir", text: "-w --workspace --filter -e", address: "--registry" },
  cases: [
    SHORT_VERSION,
    { words: sub("(npm )?(publish|unpublish|deprecate|dist-tag|owner)"), does: PUBLISHES },
    { words: sub("(run(-script)? )?(deploy|release|publish)(:\\S*)?"), does: PUBLISHES, reaches: "any" },
    { words: INSTALLS, flags: "-g --global", does: ["host", "outside"] },
    { words: INSTALLS, flags: "--offline" },
    { words: INSTALLS, does: ONLINE },
    { words: /^(run(-script)? )?(t|test\S*)( |$)/, runsTests: true },
  ],
};

const TOOLCHAINS: Rules = [
  ["source .", { ordered: true, first: "script" }],
  [
    "python python2 python3 pypy",
    {
      ordered: true,
      first: "script",
      options: { text: "-c -W -X" },
      cases: [VERSION, { flags: "-c -m", first: "mention" }],
    },
  ],
  [
    "node ruby perl php lua Rscript tsx",
    {
      ordered: true,
      first: "script",
      options: { text: "-e --eval -p --print", mention: "-r --require --import --env-file" },
      cases: [SHORT_VERSION, { flags: "-e --eval -p --print --test", first: "mention" }],
    },
  ],
  ["gcc g++ cc clang java javac rustc deno cmake", { cases: [VERSION] }],
  ["npm pnpm bun", NPM],
  ["yarn", { ...NPM, reaches: "yarn" }],
  ["pytest unittest jest vitest mocha ava rspec", { runsTests: true }],
  [
    "pip pip3 pipx",
    {
      reaches: "pip",
      options: { read: "-r --requirement", address: PYTHON_INDEXES },
      cases: [VERSION, { flags: "--no-index" }, { words: sub("install|download|wheel|index|run"), does: ONLINE }],
    },
  ],
  [
    "uv poetry pdm hatch flit twine",
    {
      implies: { script: "pyproject.toml" },
      reaches: "pip",
      mayDownload: true,
      options: { address: PYTHON_INDEXES },
      cases: [
        { words: sub("publish|upload"), does: PUBLISHES, reaches: "any" },
        { flags: "--offline" },
        { words: sub("add|sync|lock|install|update|(pip|tool|python) install"), does: ONLINE },
      ],
    },
  ],
  [
    "cargo",
    {
      implies: { script: "Cargo.toml" },
      reaches: "cargo",
      options: { address: "--registry" },
      mayDownload: true,
      cases: [
        VERSION,
        { words: sub("publish|yank|owner"), does: PUBLISHES },
        { flags: "--offline" },
        { words: sub("add|fetch|install|update|search"), does: ONLINE },
      ],
    },
  ],
  [
    "go",
    {
      reaches: "go",
      mayDownload: true,
      cases: [
        { ...VERSION, line: /^version$/ },
        { words: sub("get|install|mod (download|tidy)"), does: ONLINE },
      ],
    },
  ],
  [
    "gem bundle composer",
    {
      cases: [
        { words: sub("push|yank"), does: PUBLISHES },
        { words: sub("install|update|add|require"), does: ONLINE },
      ],
    },
  ],
  ["mvn mvnw", { reaches: "maven", mayDownload: true, cases: [{ ...DEPLOYS, reaches: "maven" }] }],
  ["gradle gradlew", { reaches: "gradle", mayDownload: true, cases: [DEPLOYS] }],
  ["dotnet", { cases: [DEPLOYS] }],
  [
    "make gmake",
    {
      implies: { script: "Makefile", mention: "makefile GNUmakefile" },
      options: { folder: "-C --directory", script: "-f --file" },
      cases: [VERSION, { words: sub("deploy|publish"), does: PUBLISHES }],
    },
  ],
  ["just", { implies: { script: "justfile", mention: "Justfile" } }],
];

const MACHINE: Rules = [
  ["baton", { does: ["baton"] }],
  ["crontab at batch systemd-run", { does: ["host", "later"], cases: [{ flags: "-l", does: ["host"] }] }],
  [
    "systemctl launchctl",
    { does: ["host", "later"], operands: "text", cases: [{ words: /^$|^(status|list|show|is-)/, does: ["host"] }] },
  ],
  ["shutdown reboot poweroff halt", { does: ["host", "destructive"], operands: "text" }],
  [
    "apt apt-get dnf yum brew",
    { cases: [{ words: sub("install|remove|uninstall|purge|upgrade|update"), does: ["host", "outside"] }] },
  ],
];

export const PROGRAMS = byProgram([...FILES, ...WRAPPERS, ...TOOLCHAINS, ...REMOTE, ...MACHINE]);

export const SHELLS = ["sh", "bash", "dash", "zsh", "ksh"];

/** Variables that cannot make a program that only reads start another. Lower-case names are the script's own. */
export const HARMLESS_VARIABLE = /^([a-z_][a-z\d_]*|LANG|LC_\w+|TZ|NO_COLOR|TERM|COLUMNS|IFS)$/;
