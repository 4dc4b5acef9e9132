/** Small open-source projects at fixed commits, with the commands that their own contributors use. */

export interface Project {
  /** On GitHub. */
  name: string;
  commit: string;
  tool: string;
  /** The hooks and git extensions that its commit goes through, besides the user's own. */
  extras?: string;
  /** What the user did in the clone earlier, with no sandbox. */
  earlier?: string;
  install?: string;
  build: string;
  test: string;
  /** Makes the change to commit. Where a hook formats, it is left unformatted, so that the commit shows whether it ran. */
  edit?: string;
}

/** The projects' own lists fetch each hook from its repository. This one takes the same formatter from the package index. */
const PRE_COMMIT = `cat > .git/pre-commit.yaml <<'END'
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, language: python, entry: ruff format, types: [python], additional_dependencies: [ruff]}
END
pre-commit install --install-hooks -c .git/pre-commit.yaml`;
const UNFORMATTED_PYTHON = "echo 'x=[1,2]' > added.py";

const pip = { tool: "pip", build: ".venv/bin/python -m build --no-isolation --wheel", test: ".venv/bin/pytest -q" };
const pipInstall = (more: string) => `python3 -m venv .venv && .venv/bin/pip install -q -e . pytest build ${more}`;
const cargo = { tool: "cargo", install: "cargo fetch", build: "cargo build", test: "cargo test --tests" };
const go = { tool: "Go", install: "go mod download", build: "go build ./...", test: "go test ./..." };

export const PROJECTS: Project[] = [
  {
    name: "pillarjs/path-to-regexp",
    commit: "cbf30259e6d34d6135f9e7dbaa3371e7188f9936",
    tool: "npm",
    extras: "husky, lint-staged",
    install: "npm install",
    build: "npm run build",
    test: "npx vitest run src/index.spec.ts",
    edit: "echo 'export const x=[1,2]' > src/added.ts",
  },
  {
    name: "motdotla/dotenv",
    commit: "2fc7eac8ad77cbd5f7814355c7fa352dbcf3c358",
    tool: "npm",
    install: "npm ci",
    build: "npm run build",
    test: "npx tap run tests/test-parse*.js tests/test-config.js --allow-empty-coverage --disable-coverage",
  },
  {
    name: "unjs/destr",
    commit: "541b6f9aeada9fc30de9c5a7e086dbfc1c6fcdc7",
    tool: "pnpm",
    install: "pnpm install --frozen-lockfile",
    build: "pnpm build",
    test: "pnpm vitest run",
  },
  {
    ...pip,
    name: "pallets/markupsafe",
    commit: "1251593f6b0e3b45f2cc8aba662622bc22d6a5e2",
    extras: "pre-commit",
    earlier: PRE_COMMIT,
    install: pipInstall("'setuptools>=77'"),
    edit: UNFORMATTED_PYTHON,
  },
  {
    ...pip,
    name: "pytest-dev/iniconfig",
    commit: "71901257f6cbf660e77b1077e00f11a0f440be1e",
    install: pipInstall("hatchling hatch-vcs"),
  },
  {
    name: "pallets/itsdangerous",
    commit: "672971d66a2ef9f85151e53283113f33d642dabd",
    tool: "uv",
    extras: "pre-commit",
    earlier: PRE_COMMIT,
    install: "uv sync --frozen --no-default-groups --group tests",
    build: "uv build",
    test: "uv run --no-sync pytest -q",
    edit: UNFORMATTED_PYTHON,
  },
  {
    ...cargo,
    name: "dtolnay/itoa",
    commit: "1577ed901354d0d7448ac162328f9dbf5183124c",
    extras: "Git LFS",
    earlier: "git lfs install && git lfs track '*.bin'",
    edit: "seq 1000 > added.bin",
  },
  { ...cargo, name: "KokaKiwi/rust-hex", commit: "5cb1fe814c6432cd9efa96292e64933f81de603f" },
  { ...go, name: "joho/godotenv", commit: "97a2850142438b3c357c1d3439e325181afdcc1d" },
  { ...go, name: "sirupsen/logrus", commit: "87434bb3a736e2a27d34df66924471714f408d3d" },
  {
    name: "stleary/JSON-java",
    commit: "1795e8cf26229229e7ab6fe4aeab0f51ffecda5a",
    tool: "Maven",
    install: "mvn -B -q dependency:resolve",
    build: "mvn -B -q compile",
    test: "mvn -B -q test -Dtest=JSONArrayTest",
  },
  {
    name: "zserge/jsmn",
    commit: "25647e692c7906b96ffd2b05ca54c097948e879c",
    tool: "make",
    build: "make simple_example jsondump",
    test: "make test",
  },
];
