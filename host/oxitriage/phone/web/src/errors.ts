import type { Key, Values } from "./i18n";

/** An error to show to the health worker, in her language. Any other error is a bug. */
export class UserError extends Error {
  constructor(
    readonly key: Key,
    readonly values: Values = {},
  ) {
    super(key);
  }
}

export function asUserError(error: unknown): UserError {
  if (error instanceof UserError) return error;
  // Show only the error's type: its message might quote a child's record.
  return new UserError("trouble.unexpected", { kind: error instanceof Error ? error.name : "?" });
}
