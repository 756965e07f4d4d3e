import type { Cap } from '../caps/cap.js';
import type { Code } from '../execute/resume/fingerprints.js';
import type { Step } from '../plan/machine.js';
import type { Provider } from '../relay/provider.js';

export type { Code };

/** A provider that can be asked about its code. */
export interface Supplier extends Provider {
  codeOf(cap: Cap, args: Readonly<Record<string, string>>): Promise<Code>;
  /** Is told the steps that it will serve, and throws if it can tell that it could not. */
  expect?(steps: readonly Step[]): void;
  /** Ends what it has started but never launched. */
  close?(): Promise<void>;
}
