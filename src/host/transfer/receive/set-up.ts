/** The command that gives a folder the dependencies that the task had, which git ignores and so stayed behind. */
import type { Manifest } from "../../../agent/transfer/manifest";
import { commandLine } from "../../../task/plain";
import { covers, parentOf, parentsOf } from "../../os/file-names";

const MAX_INSTALLS = 8;

function pip(folder: string): [string, string][] {
  const install = `python3 -m venv ${folder} && ${folder}/bin/pip install`;
  return [
    ["requirements.txt", `${install} -r requirements.txt`],
    ["pyproject.toml", `${install} -e .`],
    ["setup.py", `${install} -e .`],
  ];
}

/** For each folder of dependencies, the files that say how to fill it. The first that a project has counts. */
const INSTALLERS: Record<string, [files: string, command: string][]> = {
  node_modules: [
    ["pnpm-lock.yaml", "pnpm install --frozen-lockfile"],
    ["bun.lock", "bun install --frozen-lockfile"],
    ["bun.lockb", "bun install --frozen-lockfile"],
    ["yarn.lock .yarnrc.yml", "yarn install --immutable"],
    ["yarn.lock", "yarn install --frozen-lockfile"],
    ["package-lock.json", "npm ci"],
    ["npm-shrinkwrap.json", "npm ci"],
    ["package.json", "npm install --no-package-lock"],
  ],
  ".venv": [
    ["uv.lock", "uv sync --frozen"],
    ["poetry.lock", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"],
    ["pdm.lock", "pdm sync"],
    ["Pipfile.lock", "PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"],
    ...pip(".venv"),
  ],
  venv: pip("venv"),
  "vendor/bundle": [["Gemfile.lock", "bundle config set --local path vendor/bundle && bundle install"]],
  vendor: [["composer.lock", "composer install"]],
  deps: [["mix.lock", "mix deps.get"]],
};

export interface SetUpFacts {
  /** Whether the folder here has that path. */
  has(path: string): boolean;
  /** Whether the landing changes that file. */
  changes(path: string): boolean;
}

/** For the dependencies that the folder lacks, or whose lock file has changed. The user's own command replaces them all. */
export function setUpFor(
  {
    stayed,
    included = [],
    entries,
    setup,
  }: Pick<Manifest, "stayed" | "included" | "setup"> & { entries: { path: string }[] },
  isNew: boolean,
  here: SetUpFacts,
): string | undefined {
  const [files, carried] = [new Set(entries.map(({ path }) => path)), new Set(included)];
  const installs = stayed.flatMap((path) =>
    Object.entries(INSTALLERS).flatMap(([name, installers]) => {
      const project = path.slice(0, -name.length);
      if (!`/${path}`.endsWith(`/${name}`) || covers(carried, path)) return [];
      const locksOf = (names: string) => names.split(" ").map((lock) => project + lock);
      const [names, command] = installers.find(([names]) => locksOf(names).every((lock) => files.has(lock))) ?? [];
      // The packages of a monorepo have no lock files, and are installed from its top.
      const isMember =
        names === "package.json" &&
        project &&
        ["", ...parentsOf(parentOf(path)).map((up) => `${up}/`)].some((up) => stayed.includes(up + name));
      if (!names || !command || isMember || (here.has(path) && !locksOf(names).some(here.changes))) return [];
      return project ? `(${commandLine(["cd", `./${project}`])} && ${command})` : command;
    }),
  );
  if (setup !== undefined) return ((isNew || installs.length > 0) && setup) || undefined;
  return (
    installs
      .sort((a, b) => Number(a.startsWith("(")) - Number(b.startsWith("(")))
      .slice(0, MAX_INSTALLS)
      .join(" && ") || undefined
  );
}
