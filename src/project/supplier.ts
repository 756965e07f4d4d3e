import type { Cap } from '../caps/cap.js';
import type { Step } from '../plan/machine.js';
import type { Provider } from '../relay/provider.js';

/** What identifies the code behind a cap: while it is unchanged, so are the cap's results. */
export interface Code {
  /** Absolute paths of regular files, whose bytes count. */
  readonly files: readonly string[];
  readonly text: string;
}

/** A provider on this host. */
export interface Supplier extends Provider {
  codeOf(cap: Cap, args: Readonly<Record<string, string>>): Promise<Code>;
  /** Is told the steps that it will serve, and throws if it can tell that it could not. */
  expect?(steps: readonly Step[]): void;
  /** Ends what it has started but never launched. */
  close?(): Promise<void>;
}
