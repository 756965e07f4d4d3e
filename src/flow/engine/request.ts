import { deferred } from '../../async/waiting.js';

/**
 * One call of `ctx.receive`. An item given to the loser of a `Promise.race` would be lost, so a
 * loser is withdrawn, and asks again only if it is used again. A race is known by its handing
 * the same function to the `then` of each promise; every use, `await` too, reads `constructor`.
 */
export class ReceiveRequest<T> {
  readonly answer = deferred<T>();
  private listeners: unknown[] = [];
  private isWithdrawn = false;

  constructor(
    readonly source: number | undefined,
    submit: (request: ReceiveRequest<T>) => void,
  ) {
    const { promise } = this.answer;
    submit(this);
    if (source === undefined) return;
    const then: Promise<T>['then'] = (yes, no) => {
      this.listeners.push(yes);
      return Promise.prototype.then.call(promise, yes, no) as never;
    };
    const get = (): PromiseConstructor => {
      if (this.isWithdrawn) submit(this);
      this.isWithdrawn = false;
      return Promise;
    };
    Reflect.defineProperty(promise, 'then', { value: then });
    Reflect.defineProperty(promise, 'constructor', { get });
  }

  /** Withdraws it if nothing but the race that the other has won is listening. */
  losesTo(winner: ReceiveRequest<T>): boolean {
    const { length } = this.listeners;
    this.listeners = this.listeners.filter((listener) => !winner.listeners.includes(listener));
    return (this.isWithdrawn = length > 0 && this.listeners.length === 0);
  }
}
