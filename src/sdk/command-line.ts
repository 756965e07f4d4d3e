import { once } from 'node:events';
import { parseArgs } from 'node:util';

import { usage } from '../events/failure.js';
import { didYouMean } from '../events/suggest.js';
import { systemClock } from '../async/clock.js';
import type { ItemStream } from '../values/item-stream.js';
import { ItemBatch } from '../values/item-batch.js';
import { Item } from '../values/item.js';
import { linesOf } from '../values/lines.js';
import { ReadableFeed } from '../values/readable-feed.js';
import { Scope } from '../async/scope.js';
import type { SpoolFolder } from '../values/spool-folder.js';
import { ignore } from '../async/waiting.js';
import { withDefaults } from './bind.js';
import type { CallContext } from './call.js';
import { type Cartridge, flagOf } from './cartridge.js';
import type { DeclaredCap, DeclaredOutput } from './declare.js';
import type { Sink } from './output-sender.js';
import { CallSlicer } from './call-slicer.js';
import { StreamingCall } from './perform.js';
import type { Args } from './spec.js';

/** Writes to the real stdout, and returns false if its buffer is full. */
type Print = (bytes: Buffer) => boolean;

const NEWLINE = Buffer.from('\n');

/** `CARTRIDGE ALIAS [--ARG VALUE…]`: one cap from stdin to stdout, a sequence as lines. */
export async function runOneCap(
  cartridge: Cartridge,
  [alias = '', ...flags]: readonly string[],
  print: Print,
  folder: SpoolFolder,
): Promise<void> {
  const cap = cartridge.caps.find((each) => each.alias === alias);
  if (cap === undefined) {
    const aliases = ['manifest', ...Object.keys(cartridge.spec.caps)];
    const hint = didYouMean(alias, aliases, `give one of ${aliases.join(', ')}`);
    throw usage(`${cartridge.spec.name} has no cap \`${alias}\``, hint);
  }
  const args = argumentsOf(cap, flags);
  const scope = new Scope();
  const context: CallContext = {
    roomToSend: () => undefined,
    awaitAtExit: (work) => void work.catch(ignore),
    scope,
    folder,
    slicer: new CallSlicer(systemClock, ignore),
    network: () => 'full',
    log: ({ level, message }) => level !== 'progress' && process.stderr.write(`${message}\n`),
    sources: [],
    peer: () => Promise.reject(usage('a peer call needs capdag', 'run it in a machine')),
    flush: ignore,
  };
  await new StreamingCall(cap, inputOf(cap), context, (output) => printer(output, print)).perform(
    args,
  );
}

function argumentsOf(cap: DeclaredCap, args: string[]): Args {
  const optionOf = (name: string): string => flagOf(name).slice(2);
  const text = { type: 'string', multiple: true } as const;
  const options = Object.fromEntries(cap.args.map(({ name }) => [optionOf(name), text]));
  let values;
  try {
    ({ values } = parseArgs({ args, options }));
  } catch (thrown) {
    throw usage((thrown as Error).message);
  }
  const given = new Map<string, unknown>();
  for (const arg of cap.args) {
    const decoded = values[optionOf(arg.name)]?.map((value) => arg.decode(new Item(value)));
    if (decoded) given.set(arg.name, arg.sequence ? decoded : decoded.at(-1));
  }
  return withDefaults(cap, given);
}

function inputOf({ input }: DeclaredCap): ItemStream | undefined {
  if (input === undefined) return undefined;
  const stdin = new ReadableFeed(process.stdin, 'stdin');
  return input.sequence ? linesOf(stdin) : stdin;
}

function printer({ isMain, sequence }: DeclaredOutput, print: Print): Sink {
  const write = async (items: ItemBatch): Promise<void> => {
    for (const item of isMain ? items : []) {
      for (const piece of item.pieces()) {
        if (!print(piece)) await once(process.stdout, 'drain');
      }
      if (sequence) print(NEWLINE);
    }
  };
  return { write, end: ignore };
}
