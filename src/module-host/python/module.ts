import { ignore } from '../../async/waiting.js';
import { RequestMutex } from '../../sdk/remote.js';
import { failureOfPython, type Interpreter } from './interpreter.js';
import type { Kinds } from './messages.js';
import { ArgumentFiles } from './values.js';

const STUCK = 'Python is started anew, since a call that had timed out did not end';

/** What the functions of one file share. */
export class PythonModule {
  readonly thread = new RequestMutex();
  readonly argumentFiles = new ArgumentFiles();
  /** Set once it has served a key farm. */
  keepsState = false;
  private current: Interpreter | undefined;
  private next: Promise<Interpreter> | undefined;
  private killed = Promise.resolve();

  constructor(
    first: Interpreter,
    private readonly start: () => Interpreter,
    private readonly kinds: Readonly<Record<string, Kinds>>,
  ) {
    this.next = Promise.resolve(this.adopt(first));
  }

  get interpreter(): Promise<Interpreter> {
    return (this.next ??= this.killed.then(async () => {
      const python = this.start();
      const { head } = await python.loaded;
      if ('error' in head) throw failureOfPython(head.error);
      return this.adopt(python);
    }));
  }

  /** Kills an interpreter that is stuck. The next call starts another, unless state would be lost. */
  replace(python: Interpreter): void {
    if (python !== this.current) return;
    if (this.keepsState) return python.die('a call that had timed out did not end');
    process.stderr.write(`${STUCK}\n`);
    [this.current, this.next] = [undefined, undefined];
    this.killed = python.kill(STUCK).catch(ignore);
  }

  async close(): Promise<void> {
    await this.current?.close();
  }

  private adopt(python: Interpreter): Interpreter {
    python.send({ ask: 'declare', caps: this.kinds });
    return (this.current = python);
  }
}
