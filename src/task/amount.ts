/** Counts as people write them. */

const SCALES: Record<string, number> = { "": 1, k: 1000, m: 1_000_000 };

/** Reads "200", "50k" or "1.5m". */
export function amountIn(word: string): number | undefined {
  const [, digits, scale = ""] = word.toLowerCase().match(/^(\d{1,12}(?:\.\d+(?=[km]))?)([km]?)$/) ?? [];
  const amount = Math.round(Number(digits) * (SCALES[scale] ?? 1));
  return amount > 0 && Number.isSafeInteger(amount) ? amount : undefined;
}

/** Writes 950, 12k or 1.5M. */
export function shortAmount(amount: number): string {
  if (amount < 1000) return String(amount);
  return amount < 999_500 ? `${Math.round(amount / 1000)}k` : `${Number((amount / 1_000_000).toFixed(1))}M`;
}

/** Writes $12.30, or $0.0042 where cents would hide the amount. */
export function dollars(amount: number): string {
  if (amount > 0 && amount < 0.0001) return "<$0.0001";
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}
