/** What a failed system call says went wrong. */
export const codeOf = (error: unknown): unknown => (error instanceof Error && "code" in error ? error.code : undefined);
export const isMissing = (error: unknown): boolean => codeOf(error) === "ENOENT";
