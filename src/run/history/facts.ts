import { appendFileSync } from 'node:fs';
import { hostname, userInfo } from 'node:os';
import { join } from 'node:path';

import { maskStrings } from '../../events/secrets.js';
import { historyFolder } from '../../io/home.js';
import { FACTS_FILE, FORMAT, type RunFacts } from './format.js';

export function firstFacts(id: string): RunFacts {
  return {
    format: FORMAT,
    id,
    started: new Date().toISOString(),
    folder: process.cwd(),
    host: hostname(),
    pid: process.pid,
    started_by: systemUser(),
  };
}

/** Returns how much it wrote. */
export function addFacts(id: string, facts: Partial<RunFacts>, { flush = false } = {}): number {
  const line = `${JSON.stringify(facts, maskStrings)}\n`;
  appendFileSync(join(historyFolder(), id, FACTS_FILE), line, { mode: 0o600, flush });
  return line.length;
}

export function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a number that has no name.
    return `uid-${process.getuid?.()}`;
  }
}
