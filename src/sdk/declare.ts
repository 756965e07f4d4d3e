import { CapUrn } from '../caps/cap-urn.js';
import { MediaUrn } from '../caps/media-urn.js';
import { parseType } from '../caps/shorthand.js';
import { declareArg, type DeclaredArg, checkKeys } from './declare-arg.js';
import { type Decode, DECODERS, formOf } from './forms.js';
import type {
  Args,
  CapSpec,
  ConsumerCap,
  Form,
  InputSpec,
  OutputSpec,
  PlainCap,
  RunCap,
} from './spec.js';

export interface DeclaredInput {
  readonly name: string;
  readonly type: MediaUrn;
  readonly form: Form;
  readonly decode: Decode;
  readonly sequence: boolean;
  readonly streaming: boolean;
}

export interface DeclaredOutput {
  readonly name: string;
  readonly urn: MediaUrn;
  readonly label: MediaUrn;
  readonly form: Form;
  readonly isMain: boolean;
  readonly carriesInput: boolean;
  readonly sequence: boolean;
  readonly streaming: boolean;
  readonly optional: boolean;
  readonly description: string;
}

type CapHandler = RunCap<unknown, Args> | ConsumerCap<unknown, Args>;

/** A cap with every shorthand spelled out. */
export interface DeclaredCap {
  readonly alias: string;
  readonly urn: CapUrn;
  readonly input: DeclaredInput | undefined;
  /** The main one first. */
  readonly outputs: readonly DeclaredOutput[];
  readonly args: readonly DeclaredArg[];
  readonly handler: CapHandler;
  readonly wantsSource: boolean;
  /** It makes a sequence of a sequence, whose items may differ in their sources. */
  readonly passesSources: boolean;
}

const CAP_KEYS =
  'description in out outputs args batch concurrency pool timeout resume depends version endsEarly wiring source metadata remote run start whole';
const OUTPUT_KEYS = 'type sequence streaming optional name description';

export function declareCap(alias: string, spec: CapSpec, urn?: CapUrn): DeclaredCap {
  try {
    return checkedBatch(declare(alias, handlerOf(spec), urn));
  } catch (thrown) {
    throw new Error(`cap \`${alias}\`: ${(thrown as Error).message}`, { cause: thrown });
  }
}

function handlerOf(spec: CapSpec): CapHandler {
  if (typeof spec === 'function') return plainHandler(spec);
  checkKeys(spec, CAP_KEYS);
  const { run, start } = spec as { run?: unknown; start?: unknown };
  if ((typeof run === 'function') === (typeof start === 'function')) {
    throw new Error('it needs one function, `run` or `start`');
  }
  for (const key of ['concurrency', 'timeout'] as const) {
    const value = spec[key];
    if (value !== undefined && !(typeof value === 'number' && value > 0)) {
      throw new Error(`\`${key}\` must be a number above 0`);
    }
  }
  const isText = (value: unknown): boolean => typeof value === 'string';
  if (spec.version !== undefined && !isText(spec.version))
    throw new Error('`version` must be a text');
  if (spec.depends !== undefined && !(Array.isArray(spec.depends) && spec.depends.every(isText))) {
    throw new Error('`depends` must be a list of texts');
  }
  return spec;
}

/** A parameter with a default, as in `(text, width = 8)`, must not be handed the arguments. */
function plainHandler(run: PlainCap): CapHandler {
  if (run.length > 1) return { run };
  const generates = isGenerator(run);
  return { out: { sequence: generates, streaming: generates }, run: (text) => run(text as string) };
}

function declare(alias: string, handler: CapHandler, urn: CapUrn | undefined): DeclaredCap {
  const input = declareInput(spelledOut(handler.in), 'start' in handler);
  const written = spelledOut<OutputSpec>(handler.out);
  // With `batch`, a generator yields the result of each item.
  const generates = !handler.batch && isGenerator(Reflect.get(handler, 'run'));
  const main = { sequence: generates, streaming: generates, ...written };
  const outputs = [
    declareOutput(main.name ?? 'output', main, input, true),
    ...Object.entries(handler.outputs ?? {}).map(([name, further]) =>
      declareOutput(name, spelledOut(further), input, false),
    ),
  ].filter((output) => !output.urn.isVoid);
  const operation = /^[a-z][a-z0-9-]*$/.test(alias) && !/^(in|out|effect)$/.test(alias);
  const tags = [
    operation ? alias : `op=${quoted(alias)}`,
    `in=${quoted(input?.type ?? MediaUrn.VOID)}`,
    `out=${quoted(outputs.find((output) => output.isMain)?.urn ?? MediaUrn.VOID)}`,
    ...(main.type === 'same' ? ['effect=none'] : []),
  ];
  const args = Object.entries(handler.args ?? {}).map(([name, arg]) => declareArg(name, arg));
  return {
    alias,
    urn: urn ?? CapUrn.parse(`cap:${tags.join(';')}`),
    input,
    outputs,
    args,
    handler,
    wantsSource: handler.source ?? maySeeSource(handler),
    passesSources: input?.sequence === true && outputs.some(({ sequence }) => sequence),
  };
}

/** Whether a function names `source`, or hands its `call` to another that might. */
function maySeeSource(handler: CapHandler): boolean {
  const text = String(Reflect.get(handler, 'run' in handler ? 'run' : 'start'));
  const body = text.slice(text.indexOf(')'));
  return /\bsources?\b/.test(text) || /[(,]\s*call\s*[,)]/.test(body);
}

function checkedBatch(cap: DeclaredCap): DeclaredCap {
  const { handler, input, outputs } = cap;
  if (handler.batch === undefined) return cap;
  if (!Number.isInteger(handler.batch) || handler.batch < 1)
    throw new Error('`batch` must be a whole number above 0');
  if ('start' in handler || !input || input.sequence || input.streaming)
    throw new Error('`batch` is for a `run` whose `in` is one whole value');
  if (outputs.some(({ isMain }) => !isMain)) throw new Error('`batch` allows no further `outputs`');
  return cap;
}

function spelledOut<Spec extends { type?: string }>(
  spec: string | Spec | undefined,
): Partial<Spec> {
  return typeof spec === 'string' ? ({ type: spec } as Partial<Spec>) : (spec ?? {});
}

function declareInput(spec: InputSpec, consumes: boolean): DeclaredInput | undefined {
  checkKeys(spec, 'type as sequence streaming name');
  const type = parseType(spec.type ?? 'text');
  if (type.isVoid) return undefined;
  const { sequence = false, streaming = consumes, as: form = formOf(type) } = spec;
  if (streaming && !sequence && form === 'json') {
    throw new Error('one JSON value cannot be taken in pieces; is `sequence: true` missing?');
  }
  return { name: spec.name ?? 'input', type, form, decode: DECODERS[form], sequence, streaming };
}

function declareOutput(
  name: string,
  spec: OutputSpec,
  input: DeclaredInput | undefined,
  isMain: boolean,
): DeclaredOutput {
  checkKeys(spec, OUTPUT_KEYS);
  const same = spec.type === 'same';
  const type = same ? input?.type : parseType(spec.type ?? 'text');
  if (type === undefined) throw new Error('a source has no input for `same` to follow');
  // A secondary output is identified by its URN, so each gets a tag of its own.
  const urn = isMain ? type : MediaUrn.parse(`${type.toString()};output=${quoted(name)}`);
  return {
    name,
    urn,
    label: same ? type : urn,
    form: formOf(type),
    isMain,
    carriesInput: same && !isMain,
    sequence: spec.sequence ?? false,
    streaming: spec.streaming ?? false,
    optional: spec.optional ?? false,
    description: spec.description ?? name,
  };
}

function isGenerator(run: unknown): boolean {
  return Object.prototype.toString.call(run).endsWith('GeneratorFunction]');
}

function quoted(value: string | MediaUrn): string {
  return `"${value.toString().replace(/["\\]/g, '\\$&')}"`;
}
