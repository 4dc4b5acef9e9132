/** The rules for git. Its own options (`-C`, `-c`) come first, and then a rule for the subcommand applies. */
import { byProgram, type Case, DESTROYS, ONLINE, PUBLISHES, READS, type Rule, sub } from "./rule";

export const GIT: Rule = {
  ordered: true,
  does: READS,
  operands: "text",
  options: { folder: "-C", mention: "--git-dir --work-tree", text: "-c --namespace --config-env" },
  cases: [
    { line: /(^| )-c ?alias\./, does: ["run", "unclear"] },
    { flags: "-c --config-env --exec-path --git-dir --work-tree", does: ["run"] },
  ],
};

const CONFIGURES = { does: ["run"], operands: "text", implies: { edit: ".git/config" } } satisfies Case;
const WHOLE_TREE = /(^| )(\.\/?|\*|:\/)( |$)/;
const FORCED: Case["does"] = [...PUBLISHES, "destructive"];
const MESSAGE = { text: "-m --message --author --date", read: "-F --file" };
const TRANSFER = { text: "-b --branch -o --origin -j --jobs -s -X --depth --deepen --filter --shallow-since" };

/** The subcommands that bring the working tree or the branches' upstreams in line with something. */
export const REWRITING =
  /^(checkout|switch|restore|reset|stash|merge|pull|rebase|cherry-pick|revert|am|apply|bisect|clean|branch|worktree|push|sparse-checkout|submodule)$/;
/** The subcommands that can make a commit or a tag. */
export const SIGNING = /^(commit|commit-tree|tag|merge|pull|rebase|cherry-pick|revert|am)$/;

export const GIT_COMMANDS = byProgram([
  [
    "status ls-files ls-tree rev-parse rev-list describe merge-base name-rev check-ignore check-attr count-objects show-ref for-each-ref version",
    { does: READS, operands: "text" },
  ],
  [
    "diff log show blame shortlog cat-file diff-tree range-diff",
    {
      does: READS,
      options: { text: "-S -G -L -n --grep --author --format --pretty --since --until", write: "--output" },
      cases: [{ flags: "--ext-diff", does: ["run"] }],
    },
  ],
  ["grep", { does: READS, first: "text", cases: [{ flags: "-O --open-files-in-pager", does: ["run"] }] }],
  ["commit merge notes", { options: MESSAGE }],
  [
    "branch",
    {
      operands: "text",
      cases: [
        { flags: "-M -C -D -f --force", does: DESTROYS },
        { flags: "-u --set-upstream-to --unset-upstream -t --track -m --move -c --copy" },
        { flags: "-d --delete --edit-description" },
        { flags: "-l --list --contains --merged --no-merged", does: READS },
        { words: /^$/, does: READS },
      ],
    },
  ],
  [
    "tag",
    {
      operands: "text",
      options: MESSAGE,
      cases: [
        { flags: "-l --list", does: READS },
        { words: /^$/, does: READS },
      ],
    },
  ],
  [
    "stash",
    {
      options: MESSAGE,
      cases: [
        { words: sub("list|show"), does: READS },
        { words: sub("drop|clear"), does: DESTROYS },
      ],
    },
  ],
  ["reflog", { does: READS, operands: "text", cases: [{ words: sub("expire|delete|drop"), does: DESTROYS }] }],
  [
    "worktree",
    {
      options: { text: "-b -B --reason" },
      cases: [
        { words: sub("add"), operands: "text", second: "create" },
        { words: sub("list"), does: READS },
        { words: sub("remove"), flags: "-f --force", does: DESTROYS },
      ],
    },
  ],
  [
    "remote",
    {
      reaches: "git",
      ...CONFIGURES,
      cases: [
        { words: /^$|^get-url /, does: READS, implies: {} },
        { words: sub("show|update|prune"), does: ONLINE, implies: {} },
      ],
    },
  ],
  [
    "config",
    {
      ...CONFIGURES,
      options: { mention: "-f --file" },
      cases: [
        { flags: "-l --list --get --get-all --get-regexp", does: READS, implies: {} },
        { line: /^(--(global|local|system) )?(get .*|list.*|[^-\s]\S*\.\S+)$/, does: READS, implies: {} },
        { flags: "--global --system", does: ["host", "later"], implies: {} },
      ],
    },
  ],
  ["reset", { cases: [{ flags: "--hard", does: DESTROYS }] }],
  ["clean", { does: DESTROYS, options: { text: "-e --exclude" }, cases: [{ flags: "-n --dry-run", does: READS }] }],
  [
    "checkout switch",
    {
      cases: [
        { flags: "-f --force --discard-changes", does: DESTROYS },
        { words: WHOLE_TREE, does: DESTROYS },
      ],
    },
  ],
  [
    "restore",
    {
      cases: [
        { words: WHOLE_TREE, flags: "-W --worktree", does: DESTROYS },
        { flags: "-S --staged" },
        { words: WHOLE_TREE, does: DESTROYS },
      ],
    },
  ],
  ["filter-branch filter-repo prune", { does: DESTROYS }],
  ["gc", { cases: [{ flags: "--prune", does: DESTROYS }] }],
  ["update-ref", { cases: [{ flags: "-d", does: DESTROYS }] }],
  ["fetch pull", { does: ONLINE, reaches: "git", options: TRANSFER }],
  ["ls-remote", { does: ["network"], reaches: "git" }],
  ["init", { options: { text: "-b --initial-branch" }, first: "create" }],
  ["clone", { reaches: "git", options: TRANSFER, second: "create", cases: [{ words: /:/, does: ONLINE }] }],
  [
    "submodule",
    {
      reaches: "git",
      cases: [
        { words: sub("init"), ...CONFIGURES },
        { words: sub("add"), ...CONFIGURES, does: ONLINE },
        { words: sub("update"), flags: "--init", ...CONFIGURES, does: ONLINE },
        { words: sub("update"), does: ONLINE },
        { words: /^$|^status/, does: READS },
      ],
    },
  ],
  [
    "lfs",
    {
      reaches: "git",
      cases: [
        { words: sub("push"), does: PUBLISHES },
        { words: sub("pull|fetch"), does: ONLINE },
      ],
    },
  ],
  [
    "push send-pack",
    {
      implies: { mention: ".git/config" },
      does: PUBLISHES,
      reaches: "git",
      options: { text: "-o --push-option" },
      cases: [
        { flags: "-f --force --force-with-lease -d --delete --mirror --prune", does: FORCED },
        { words: /(^| )[+:]/, does: FORCED },
      ],
    },
  ],
  ["send-email imap-send", { does: ["run", "network", "send"] }],
]);
