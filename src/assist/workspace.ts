import { realPath } from '../io/paths.js';

/** What would run, for the user to read before it does. */
export interface ConsentRequest {
  /** Each is a phrase, such as "runs the command `flip`". */
  readonly reasons: readonly string[];
  /** The code and commands. They are a model's text, so escape them for a terminal. */
  readonly files: readonly { readonly path: string; readonly text: string }[];
}

export interface WorkspaceOptions {
  /** Every path stays inside it. */
  readonly folder: string;
  /** Asked before anything runs but pure bundled caps, and once for the same content. */
  readonly consent: (request: ConsentRequest) => Promise<boolean>;
  /** The user's samples: files or folders inside `folder`, relative to it. They cannot be written. */
  readonly samples?: readonly string[];
}

/** Whether a test that `save_test` wrote passes for the files as they are now. */
export type Proof =
  | {
      readonly isProven: true;
      readonly test: string;
      readonly machine: string;
      /** The start of what the machine gave. */
      readonly result: string;
    }
  | {
      readonly isProven: false;
      /** A sentence for the model or the user. */ readonly reason: string;
    };

/** A folder in which a model writes and tries machines. */
export class Workspace {
  readonly folder: string;
  readonly samples: readonly string[];

  constructor({ folder, samples = [] }: WorkspaceOptions) {
    this.folder = realPath(folder);
    this.samples = samples;
  }

  proof(): Promise<Proof> {
    return Promise.resolve({ isProven: false, reason: 'No test has been saved.' });
  }
}
