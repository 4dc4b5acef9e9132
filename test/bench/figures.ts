import { type Agent, baton } from "./agents";

/** One round's figures for one agent, by row. */
export type Figures = Record<string, number>;

export function median(samples: number[]): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const shown = (value: number): string => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

function cell(samples: number[] = []): string {
  const range = samples.length > 1 ? ` (${shown(Math.min(...samples))}–${shown(Math.max(...samples))})` : "";
  return samples.length ? shown(median(samples)) + range : "";
}

export class Results {
  private readonly rows = new Map<string, Map<Agent, number[]>>();

  add(agent: Agent, figures: Figures): void {
    for (const [label, value] of Object.entries(figures)) {
      const row = this.rows.get(label) ?? new Map<Agent, number[]>();
      this.rows.set(label, row.set(agent, [...(row.get(agent) ?? []), value]));
    }
  }

  /** In Markdown, with a ratio to each peer for every row that is a time or an amount of memory. */
  table(peers: Agent[]): string {
    const head = ["", "baton", ...peers.map(({ name }) => name), ...peers.map(({ name }) => `baton ÷ ${name}`)];
    const body = [...this.rows].map(([label, row]) => {
      const ratios = peers.map((peer) => median(row.get(baton) ?? []) / median(row.get(peer) ?? []));
      const cells = [baton, ...peers].map((agent) => cell(row.get(agent)));
      return [label, ...cells, ...ratios.map((ratio) => (ratio && /\b(ms|MiB)\b/.test(label) ? ratio.toFixed(2) : ""))];
    });
    return [head, head.map(() => "---"), ...body].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  }
}
