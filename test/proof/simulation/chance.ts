/** All of a run's randomness, from one seed. */
export class Chance {
  private state: number;

  constructor(seed: number) {
    this.state = Bun.hash.crc32(String(seed));
  }

  /** From 0 to below `bound`. */
  below(bound: number): number {
    this.state = (this.state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 16), 0x85ebca6b);
    mixed = Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35);
    return ((mixed ^ (mixed >>> 16)) >>> 0) % bound;
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length || 1)];
  }

  /** Up to `most`, with each order of magnitude as likely as the next, so that both races and long waits happen. */
  span(most: number): number {
    return Math.floor(most ** (this.below(1000) / 1000));
  }
}
