import { randomUUID } from 'node:crypto';

import type { Code } from '../../project/provider.js';
import { ignore } from '../../async/waiting.js';
import { peerFailed } from '../peers.js';
import type { FleetRun } from './run.js';
import type { CodeReply, JobOrigin, CodeQuery } from './protocol.js';

/**
 * Tracks which code produced the results of one cap, for `--resume`. One worker is asked for the
 * digest but any may run a job, so results are stored only while all the workers involved agree.
 */
export class Provenance {
  /** Once `--resume` has asked, each result must name the code that produced it. */
  isAsked = false;
  /** `undefined` means that a worker's code changed while it ran. */
  private readonly codes = new Set<string | undefined>();
  private results = 0;
  /** For each worker, the number of its latest result. */
  private readonly latest = new Map<string, number>();
  private hasNoted = false;

  constructor(
    private readonly run: FleetRun,
    private readonly capIndex: number,
    private readonly alias: string,
  ) {}

  record(origin: JobOrigin): void {
    this.codes.add(origin.code);
    this.latest.set(origin.worker, ++this.results);
  }

  async codeOf(args: CodeQuery['args']): Promise<Code> {
    const { broker, names, scope } = this.run;
    this.isAsked = true;
    const since = this.results;
    const text = await broker.retry(scope, () => this.ask(names.queries, args));
    // A result's digest omits the files that arguments name, so its workers are asked again.
    const othersAgree = async (): Promise<boolean> => {
      const workers = [...this.latest].filter(([, result]) => result > since);
      const texts = workers.map(([worker]) =>
        this.ask(names.queriesFor(worker), args).catch(ignore),
      );
      return (await Promise.all(texts)).every((each) => each === text);
    };
    const holds = async (): Promise<boolean> => {
      const isPlain = Object.keys(args).length === 0;
      const agree = isPlain ? [...this.codes].every((code) => code === text) : await othersAgree();
      if (!agree) this.noteOnce();
      return agree;
    };
    return { files: [], text, holds };
  }

  private async ask(subject: string, args: CodeQuery['args']): Promise<string> {
    const { broker, names, cipher } = this.run;
    const query: CodeQuery = { nonce: randomUUID(), capIndex: this.capIndex, args };
    const encrypted = cipher.encrypt(names.queries, query);
    const options = { timeout: broker.reconnectMs };
    const { data } = await broker.connection.request(subject, encrypted, options);
    const answer = cipher.decrypt(query.nonce, data) as CodeReply | undefined;
    if (answer && 'text' in answer) return answer.text;
    throw peerFailed(broker.title, answer?.reason ?? { message: 'an answer was not sealed' });
  }

  private noteOnce(): void {
    if (this.hasNoted) return;
    this.hasNoted = true;
    const { broker } = this.run;
    const why = `its code has changed, or is not the same on all workers of ${broker.title}`;
    broker.note(`some results of \`${this.alias}\` are not stored: ${why}`);
  }
}
