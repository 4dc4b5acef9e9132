/**
 * The page comes with English only. The build turns each table of three wordings into a call of `translated`, and
 * gathers the Korean and the Chinese ones into two packs, which load on demand.
 */

export const packs: Partial<Record<"ko" | "zh", Record<string, unknown>>> = {};

export const translated = (table: string, en: unknown) => ({
  en,
  get ko() {
    return packs.ko?.[table] ?? en;
  },
  get zh() {
    return packs.zh?.[table] ?? en;
  },
});
