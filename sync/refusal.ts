/** An expected "no". Its message is for the user: it names the cause and, where there is one, the fix. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly code = "refused",
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
