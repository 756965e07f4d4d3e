import type { ActiveCall, CallContext } from '../../sdk/call.js';
import { defect } from '../../sdk/errors.js';
import type { Made, Remote } from '../../sdk/remote.js';
import type { Args, RunCap } from '../../sdk/spec.js';
import { ItemBatch } from '../../values/item-batch.js';
import { Item } from '../../values/item.js';
import type { PythonCap } from './declare.js';
import { failureOfPython, type Interpreter, type PythonMessage } from './interpreter.js';
import { PythonJob } from './job.js';
import type { Kinds, PythonReply, Start } from './messages.js';
import type { PythonModule } from './module.js';
import { argumentItem, asFile, batchResults, resultsIn } from './values.js';

/** Calls one Python function. */
export class FunctionCaller {
  readonly spec: RunCap<Item | Item[] | undefined, Args>;
  private readonly kinds: Kinds;
  private readonly thread: Remote['thread'];
  /** For a request: the generator that `many` has left unfinished, with what it has yielded. */
  private readonly unfinished = new WeakMap<CallContext, [PythonJob, PythonMessage<PythonReply>]>();

  constructor(
    private readonly name: string,
    private readonly cap: PythonCap,
    private readonly module: PythonModule,
  ) {
    const { place, input, output, takesList, outputs, iterates, isSequence } = (this.kinds =
      cap.kinds);
    this.thread = place === 'main' ? module.thread : undefined;
    const hasFiles = input === 'path' || output === 'path';
    const isPlain = !takesList && !hasFiles && iterates === isSequence && !cap.problem;
    const takesMany = this.thread && isPlain && Object.keys(outputs).length === 0;
    this.spec = {
      ...cap.declaration,
      remote: { thread: this.thread, many: takesMany ? this.many.bind(this) : undefined },
      run: (value, args, call) =>
        iterates
          ? this.iterate(value, args, call as ActiveCall)
          : this.single(value, args, call as ActiveCall),
    };
  }

  private async single(
    value: Item | Item[] | undefined,
    args: Args,
    call: ActiveCall,
  ): Promise<unknown> {
    const job = await this.start({ ask: 'call' }, this.inputsOf(value, call), args, call);
    const { head, values } = await job.read();
    if (head.error) throw failureOfPython(head.error);
    return head.counts
      ? batchResults(values, head.counts, this.kinds)
      : resultsIn(values, this.kinds)[0];
  }

  private async *iterate(
    value: Item | Item[] | undefined,
    args: Args,
    call: ActiveCall,
  ): AsyncGenerator<Item> {
    const { context } = call;
    const [begun, first] = this.unfinished.get(context) ?? [];
    this.unfinished.delete(context);
    const job =
      begun ?? (await this.start({ ask: 'call' }, this.inputsOf(value, call), args, call));
    try {
      for (let reply = first ?? (await job.read()); ; reply = await job.read()) {
        const { state, error } = reply.head;
        for (const item of resultsIn(reply.values, this.kinds)) yield item;
        if (error) throw failureOfPython(error);
        if (state === 'done') return;
        if (state !== 'paused') continue;
        job.endTurn = await this.thread?.take(context);
        job.resume();
      }
    } finally {
      job.cancel();
    }
  }

  private async many(inputs: ItemBatch, args: Args, call: ActiveCall, ms: number): Promise<Made> {
    const job = await this.start({ ask: 'many', seconds: ms / 1000 }, inputs, args, call);
    const { head, values } = await job.read();
    const { counts, error } = head;
    const total = counts?.reduce((sum, count) => sum + Math.max(0, count), 0) ?? values.length;
    const isUnfinished = head.state === 'paused';
    if (isUnfinished)
      this.unfinished.set(call.context, [job, { head, values: values.slice(total) }]);
    const failure = error && failureOfPython(error);
    return {
      done: counts?.length ?? total,
      items: values.slice(0, total),
      counts,
      failure,
      isUnfinished,
    };
  }

  private async start(
    ask: Omit<Start, 'cap'>,
    inputs: ItemBatch,
    args: Args,
    call: ActiveCall,
  ): Promise<PythonJob> {
    const { context } = call;
    const { takesCall, output, place } = this.kinds;
    if (this.cap.problem)
      throw defect(this.cap.problem, 'take a `str`, `bytes`, `dict`, `list`, number or `Path`');
    this.module.keepsState ||= context.keepsState === true;
    const endTurn = await this.thread?.take(context);
    try {
      const python = await this.module.interpreter;
      context.scope.throwIfCancelled();
      for (const [name, value] of Object.entries(args))
        this.sendArgument(python, name, value, context);
      const scratch = takesCall || output === 'path' ? call.scratch() : undefined;
      const sources = takesCall ? call.sourcePaths(inputs.length) : undefined;
      const job: PythonJob = new PythonJob(python, call, () => {
        // Otherwise it only waits, on its own thread or for another job.
        const isStuck = job.endTurn ?? (place === 'loop' && this.module.thread.isFree);
        if (isStuck) this.module.replace(python);
      });
      job.endTurn = endTurn;
      call.started();
      job.start({ ...ask, cap: this.name, scratch, sources }, inputs);
      return job;
    } catch (thrown) {
      endTurn?.();
      throw thrown;
    }
  }

  private inputsOf(value: Item | Item[] | undefined, call: ActiveCall): ItemBatch {
    const items = [value ?? []].flat();
    if (this.kinds.input !== 'path') return ItemBatch.of(items);
    const name = `input.${call.wiring?.extension ?? 'bin'}`;
    return ItemBatch.of(items.map((item) => asFile(item, call.scratch(), name)));
  }

  /** A large argument is sent and parsed once for as long as it stays the same. */
  private sendArgument(
    python: Interpreter,
    name: string,
    value: unknown,
    context: CallContext,
  ): void {
    const [key, kind] = [`${this.name} ${name}`, this.kinds.args[name]!];
    if (python.sentArgs.get(key) === value && kind !== 'path') return;
    python.sentArgs.set(key, value);
    const isSequence = Array.isArray(value) && value.every((each) => each instanceof Item);
    const given: unknown[] = isSequence ? value : value === undefined ? [] : [value];
    const items = given.map((each) =>
      kind === 'path' && each instanceof Item
        ? this.module.argumentFiles.pathOf(each, name, context)
        : argumentItem(each, kind),
    );
    python.send({ ask: 'argument', cap: this.name, name, isSequence }, ItemBatch.of(items));
  }
}
