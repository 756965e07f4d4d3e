// Compiled by types.test.ts, and never run. Each expected error must occur, and no other.
import { PassThrough } from 'node:stream';

import {
  all2all,
  type Block,
  comb,
  type Context,
  factory,
  farm,
  feedback,
  fromIterable,
  node,
  optimize,
  pipeline,
  raw,
  type RawContext,
  run,
  session,
  sink,
  SKIP,
  source,
  toList,
} from 'capdag/flow';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typesOf<In, Out>(block: Block<In, Out>): [In, Out];
declare function is<Expected>(): <Actual>(
  actual: Actual,
  ...proof: Same<Actual, Expected> extends true ? [] : [never]
) => void;
const numberToText = is<[number, string]>();

const numbers = source(function* () {
  yield 1;
});
const texts = fromIterable(['a']);
const double = (n: number) => n * 2;
const spell = (n: number) => String(n);
const length = (text: string) => text.length;
const show = sink((n: number) => console.log(n));

await run(pipeline(numbers, farm(double, { workers: 4, ordered: true }), show), {
  runtime: 'processes',
});
await run(
  pipeline(
    numbers,
    (n) => n.toFixed(),
    (text) => text.length,
    toList(),
  ),
);
await run(pipeline(texts, sink(new PassThrough())));

numberToText(typesOf(pipeline(double, spell)));
numberToText(typesOf(node(async (n: number) => (n > 0 ? 'a'.repeat(n) : SKIP))));
numberToText(
  typesOf(
    node(function* (n: number) {
      yield String(n);
    }),
  ),
);
numberToText(
  typesOf(
    node(async function* (n: number) {
      yield String(n);
    }),
  ),
);
numberToText(typesOf(node((n: number, ctx: Context<string>) => ctx.send(String(n)))));
numberToText(
  typesOf(
    farm(
      class {
        onItem(n: number) {
          return String(n);
        }
      },
    ),
  ),
);
numberToText(typesOf(factory(() => ({ onItem: spell }))));
numberToText(typesOf(farm(() => ({ onItem: spell }), 2)));
numberToText(typesOf(factory(async () => ({ onItem: spell }))));
numberToText(
  typesOf(
    farm(
      class {
        call = spell;
      },
    ),
  ),
);
numberToText(typesOf(node((n: number, ctx: Context<string>) => ctx.send(String(n), { to: 0 }))));
numberToText(typesOf(raw(async (ctx: RawContext<number, string>) => void (await ctx.receive()))));
numberToText(typesOf(optimize(feedback(comb(node(double), spell)))));
numberToText(typesOf(farm(length, { emitter: spell, collector: spell })));
numberToText(typesOf(farm(pipeline(double, spell), { key: (n) => n % 2, collector: false })));
numberToText(typesOf(all2all(farm(double), farm(spell))));
numberToText(typesOf(all2all(farm(spell), farm(spell), { R: length })));
numberToText(typesOf(all2all(farm(double), farm(spell), { R: spell, G: length, merge: true })));
is<[number[], number[]]>()(
  typesOf(farm((part: number[]) => part.length, { emit: 'scatter', collect: 'gather' })),
);
is<number>()(node(double)(2));
is<string>()(await session(farm(spell)).get());

// @ts-expect-error a string into a node that takes a number
pipeline(texts, double);
// @ts-expect-error the same through a farm
pipeline(texts, farm(double), show);
// @ts-expect-error the same into a sink
pipeline(numbers, spell, show);
class Double {
  onItem = double;
}
// @ts-expect-error the same into a class
pipeline(texts, Double);
// @ts-expect-error the same into a bare factory
pipeline(texts, () => ({ onItem: double }));
// @ts-expect-error the same in a comb
comb(spell, double);
// @ts-expect-error the same between farms
all2all(farm(spell), farm(double));
// @ts-expect-error the same into a collector
farm(spell, { collector: double });
// @ts-expect-error the same into a session
await session(double).put('a');
// @ts-expect-error the same by ctx
node((n: number, ctx: Context<number>) => ctx.send(String(n)));
// @ts-expect-error a string or a number is not a number
pipeline(fromIterable([1, 'a']), double);
pipeline(numbers, spell, sink(factory(() => new PassThrough())));
// @ts-expect-error a stream takes text and bytes
pipeline(numbers, sink(factory(() => new PassThrough())));
// @ts-expect-error a source in the middle
pipeline(numbers, numbers, show);
// @ts-expect-error a sink in the middle
pipeline(numbers, show, double);
// @ts-expect-error an open output
await run(pipeline(numbers, double));
// @ts-expect-error an open input
await run(pipeline(double, show));
// @ts-expect-error no such policy
farm(double, { emit: 'random' });
// @ts-expect-error undefined is a value, and only SKIP drops an item
pipeline(numbers, (n) => (n > 0 ? n : undefined), show);
