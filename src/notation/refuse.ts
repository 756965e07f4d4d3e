import { Failure, type Span } from '../events/failure.js';

const SHOWN_CHARACTERS = 500;

/** An error in a machine. Each has a position and a hint. */
export function refusal(kind: string, at: Span, message: string, hint: string): Failure {
  return new Failure({ kind, at, message: shortened(message), hint });
}

export function refuse(kind: string, at: Span, message: string, hint: string): never {
  throw refusal(kind, at, message, hint);
}

/** A message quotes paths and URNs, which may be as long as the machine. */
function shortened(message: string): string {
  if (message.length <= 2 * SHOWN_CHARACTERS) return message;
  return `${message.slice(0, SHOWN_CHARACTERS)}…${message.slice(-SHOWN_CHARACTERS)}`.toWellFormed();
}

/** A name or type as messages show it. */
export const code = (subject: { toString(): string }): string => `\`${subject.toString()}\``;

/** The first few of some names, for a message. */
export function listed(names: readonly string[]): string {
  const more = names.length > 8 ? ` and ${names.length - 8} more` : '';
  return names.slice(0, 8).map(code).join(', ') + more;
}
