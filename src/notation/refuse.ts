import { Failure, type Span } from '../events/failure.js';

/** Refuses a machine. Every refusal says where, and what to do. */
export function refuse(kind: string, at: Span, message: string, hint: string): never {
  throw new Failure({ kind, at, message, hint });
}

/** A name or type as messages show it. */
export const code = (subject: { toString(): string }): string => `\`${subject.toString()}\``;

/** The first few of some names, for a message. */
export function listed(names: readonly string[]): string {
  const more = names.length > 8 ? ` and ${names.length - 8} more` : '';
  return names.slice(0, 8).map(code).join(', ') + more;
}
