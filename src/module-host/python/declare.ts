import { parseType } from '../../caps/shorthand.js';
import { checkKeys } from '../../sdk/declare-arg.js';
import { formOf } from '../../sdk/forms.js';
import type { ArgSpec, InputSpec, OutputSpec, RunCap } from '../../sdk/spec.js';
import type { Annotation, ValueKind, Kinds, Parameter, Signature } from './messages.js';

/* From a function's signature and its entry in `CAPS` to a cap in the object form. */

type Declaration = Omit<RunCap, 'run'>;

export interface PythonCap {
  readonly declaration: Declaration;
  readonly kinds: Kinds;
  /** Why it cannot be called. A file may well have public helpers, so that is no error until then. */
  readonly problem: string | undefined;
}

const KEYS =
  'description in out outputs args batch concurrency pool timeout resume depends version metadata';
const TYPES: Readonly<Record<ValueKind, string>> = {
  text: 'text',
  json: 'json',
  bytes: 'bytes',
  path: 'bytes',
  int: 'text',
  float: 'text',
  number: 'text',
  bool: 'text',
};

export function declarePython(signature: Signature, settings: Declaration): PythonCap {
  checkKeys(settings, KEYS);
  const parameters = signature.parameters.filter(({ name }) => name !== 'call');
  const takesCall = parameters.length < signature.parameters.length;
  const isBatch = settings.batch !== undefined;
  const input = spelledOut<InputSpec>(settings.in, 'type sequence');
  const [first] = parameters;
  const hasInput =
    input.type !== 'void' && first?.isPositional && (first.isRequired || settings.in);
  if (!hasInput && settings.in && input.type !== 'void')
    throw new Error('it has `in`, but its function has no parameter for that');
  const taken = hasInput ? parameters.shift()!.annotation : undefined;
  const sequence = input.sequence ?? (!isBatch && taken?.kind === 'iterator');
  const one = taken && (isBatch || sequence ? itemOf(taken) : taken);
  const inputKind = one ? kindOf(one, input.type) : null;
  const out = outputOf(signature, settings, isBatch);
  const args = argsOf(parameters, settings.args ?? {});
  const seesFile = inputKind === 'path' || Object.values(args.kinds).includes('path');
  const isFeed = inputKind === null && out.iterates;
  const strange = one?.kind === 'other' && input.type === undefined ? one.name : undefined;
  return {
    declaration: {
      description: signature.description || undefined,
      ...settings,
      in: inputKind ? { type: input.type ?? TYPES[inputKind], sequence, as: 'item' } : 'void',
      out: out.spec,
      args: args.specs,
      source: takesCall,
      wiring: inputKind === 'path',
      metadata: { ...settings.metadata, ...(seesFile && { file_names: 'seen' }) },
    },
    kinds: {
      place: signature.isAsync ? 'loop' : isFeed ? 'thread' : 'main',
      input: inputKind,
      output: out.kind,
      args: args.kinds,
      inputAnnotation: one === undefined || one.kind === 'other' ? {} : one,
      argAnnotations: args.annotations,
      outputs: mapValues(settings.outputs ?? {}, (each) => kindOf({}, spelledOut(each).type)),
      takesList: isBatch || sequence,
      takesCall,
      isBatch,
      isSequence: out.spec.sequence,
      isOptional: out.spec.optional,
      iterates: out.iterates,
    },
    problem: strange && `the function's input is annotated as \`${strange}\`, which no item can be`,
  };
}

function outputOf(
  { returns, generates }: Signature,
  settings: Declaration,
  isBatch: boolean,
): {
  spec: OutputSpec & { sequence: boolean; optional: boolean };
  kind: ValueKind | null;
  iterates: boolean;
} {
  const written = spelledOut<OutputSpec>(settings.out);
  const result = isBatch && returns.kind !== 'none' ? itemOf(returns) : returns;
  const yields = (generates && !isBatch) || result.kind === 'iterator';
  const sequence = written.sequence ?? yields;
  const one = sequence || yields ? itemOf(result) : result;
  const isSink = written.type === 'void' || (!written.type && result.kind === 'none');
  const own = kindOf(one, written.type === 'same' ? undefined : written.type);
  const isJson = one.kind === 'other' || (TYPES[own] === 'text' && own !== 'text');
  const kind = isJson && !written.type ? 'json' : own;
  const optional = written.optional ?? (!sequence && result.isOptional === true);
  const type = isSink ? 'void' : (written.type ?? TYPES[kind]);
  return {
    spec: { streaming: yields && !isBatch, ...written, type, sequence, optional },
    kind: isSink ? null : kind,
    iterates: !isBatch && (sequence || yields),
  };
}

interface DeclaredArgs {
  readonly specs: Record<string, ArgSpec>;
  readonly kinds: Record<string, ValueKind>;
  readonly annotations: Record<string, Annotation>;
}

function argsOf(
  parameters: readonly Parameter[],
  settings: NonNullable<Declaration['args']>,
): DeclaredArgs {
  if (Object.keys(settings).some((name) => !parameters.some((each) => each.name === name)))
    checkKeys(settings, parameters.map(({ name }) => name).join(' '));
  const { specs, kinds, annotations }: DeclaredArgs = { specs: {}, kinds: {}, annotations: {} };
  for (const { name, annotation, typeOfDefault, isRequired, default: fallback } of parameters) {
    const given = Object.hasOwn(settings, name) ? settings[name]! : {};
    const written = typeof given === 'object' && !Array.isArray(given) ? given : { default: given };
    // `by=2` may well be given 0.5.
    const guessed: Annotation = typeOfDefault.kind === 'int' ? { kind: 'number' } : typeOfDefault;
    const said = annotation.kind ? annotation : guessed;
    const sequence = written.sequence ?? annotation.kind === 'iterator';
    const kind = (kinds[name] = kindOf(sequence ? itemOf(said) : said, written.type));
    const one = sequence ? itemOf(annotation) : annotation;
    // A class is no mistake if `CAPS` or a default says what the function is to get.
    const isExplained = one.kind === 'other' && (written.type ?? fallback) !== null;
    annotations[name] = isExplained ? {} : one;
    specs[name] = {
      default: kind === 'path' ? undefined : (fallback ?? undefined),
      required: isRequired && written.default === undefined,
      ...written,
      sequence,
      type: written.type ?? TYPES[kind],
      as: 'item',
    };
  }
  return { specs, kinds, annotations };
}

/** The annotation decides how a value is converted. Without one, its declared type does. */
function kindOf({ kind }: Annotation, type: string | undefined): ValueKind {
  if (kind === 'dict' || kind === 'list' || kind === 'iterator') return 'json';
  if (kind !== undefined && kind !== 'none' && kind !== 'other') return kind;
  if (type === 'number' || type === 'boolean') return type === 'number' ? type : 'bool';
  return type === undefined ? 'text' : (formOf(parseType(type)) as ValueKind);
}

function itemOf({ of = {} }: Annotation): Annotation {
  return of;
}

function spelledOut<Spec extends { type?: string }>(
  spec: string | Spec | undefined,
  keys?: string,
): Partial<Spec> {
  if (typeof spec === 'string') return { type: spec } as Partial<Spec>;
  if (spec !== undefined && keys !== undefined) checkKeys(spec, keys);
  return spec ?? {};
}

function mapValues<A, B>(
  all: Readonly<Record<string, A>>,
  change: (one: A) => B,
): Record<string, B> {
  return Object.fromEntries(Object.entries(all).map(([name, one]) => [name, change(one)]));
}
