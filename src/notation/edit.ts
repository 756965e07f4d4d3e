import { usage } from '../events/failure.js';
import { readConstant } from './constant.js';
import {
  brokenWords,
  gatesOf,
  listOf,
  makes,
  namesIn,
  readingsOf,
  sourceAt,
  sourcesOf,
  stepsCalled,
  syntaxOf,
  wiringAt,
  wiringsOf,
} from './find.js';
import { LIMITS } from './limits.js';
import { Problems } from './problems.js';
import { code } from './refuse.js';
import { Scanner } from './scanner.js';
import type { MachineSyntax, Name } from './syntax.js';
import {
  addItem,
  endOfLineAfter,
  erase,
  indentAt,
  insert,
  isName,
  lineEndOf,
  removeItems,
  replace,
  type TextChange,
  spanText,
  tidied,
  tokensIn,
} from './text-edit.js';

/*
 * The edits of the canvas. Each takes a machine's text and gives the changes to it, in order, or
 * throws a `Failure` that says why not. A step or a member is given by an offset inside it, such as
 * `span.offset` in a plan, since names need not be unique. The text may have errors.
 */

export type { TextChange };

interface NewStep {
  readonly cap: string;
  /** The node that it reads. Undefined gives `()`, as for `target`. */
  readonly source: string | undefined;
  readonly target: string | undefined;
}

/** `text` reaches the cap just as it is. `json` is written into the machine as it is. */
export type ArgumentValue = { readonly text: string } | { readonly json: string };

/** A name for a new node, made from `stem`, which is neither in the text nor among `taken`. */
export function freshName(text: string, stem: string, taken: readonly string[] = []): string {
  const used = new Set([...namesIn(syntaxOf(text)), ...taken]);
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}${count}`;
    if (!used.has(name)) return name;
  }
}

/**
 * Adds a step below the one that makes its source, or else at the end. With `reader`, it goes
 * before that step, and the member at that offset reads the target in place of the source.
 */
export function addStep(
  text: string,
  { cap, source, target }: NewStep,
  reader?: number,
): TextChange[] {
  const syntax = syntaxOf(text);
  for (const name of [cap, source, target]) if (name !== undefined) checkName(name);
  const next = reader === undefined ? undefined : wiringAt(syntax, reader);
  const readings = next && source && target ? readingsOf(next, source) : [];
  const changes = readings
    .filter(({ at }) => at.start <= reader! && reader! < at.end)
    .map(({ member }) => replace(syntax, member.at, target!));
  const maker = wiringsOf(syntax).find((each) => source && makes(each, source));
  const neighbour = maker ?? next ?? syntax.statements.at(-1);
  const wiring = `${source ?? '()'} -> ${cap} -> ${target ?? '()'}`;
  const written = neighbour && text[neighbour.at.start] === '[' ? `[${wiring}]` : wiring;
  const indent = neighbour && indentAt(text, neighbour.at.start);
  const lineEnd = lineEndOf(text);
  if (next && !maker && indent !== undefined)
    return tidied(text, [insert(next.at.start, written + lineEnd + indent), ...changes]);
  // Several statements may share a line.
  const end = syntax.statements
    .filter(({ at }) => at.start >= neighbour!.at.start)
    .map(({ at }) => endOfLineAfter(text, at.end))
    .find((offset) => offset !== undefined);
  const added =
    end === undefined
      ? insert(text.length, (/(^\ufeff?|[\r\n])$/.test(text) ? '' : lineEnd) + written + lineEnd)
      : insert(end, lineEnd + (indent ?? '') + written);
  return tidied(text, [...changes, added]);
}

/**
 * Removes a step, and every `after=` that names it. If one node fed it, or one without a name, the
 * readers of its main output now read that. Any other node that it made becomes an input.
 */
export function removeStep(text: string, step: number): TextChange[] {
  const syntax = syntaxOf(text);
  const wiring = wiringAt(syntax, step);
  const others = wiringsOf(syntax).filter((each) => each !== wiring);
  const nodes = wiring.sources.filter(({ member }) => member.kind === 'node');
  const fed = nodes.length === 1 ? nodes : nodes.filter(({ name }) => !name);
  const main = wiring.targets.find(({ name }) => !name)?.node.text;
  const joins = others.flatMap((other) =>
    (fed.length === 1 && main ? readingsOf(other, main) : []).map(({ member }) =>
      replace(syntax, member.at, spanText(fed[0]!.member.at)),
    ),
  );
  const gates = others.flatMap((other) => {
    const lost = gatesOf(other).filter(({ value: { text: name } }) => {
      if (!makes(wiring, name) && wiring.step.text !== name) return false;
      return stepsCalled(syntax, name).every((each) => each === wiring || each === other);
    });
    if (lost.length === 0) return [];
    const { at, entries } = other.writtenPolicy!;
    return removeItems(
      syntax,
      listOf(at, entries),
      lost.map((entry) => entry.at),
    );
  });
  return tidied(text, [...erase(syntax, tokensIn(syntax, wiring.at)), ...joins, ...gates]);
}

/**
 * Makes a step read a node: in place of the member at `replacing`, or else as one more. Without
 * `argument`, the member has no name, and so is bound by its type.
 */
export function wire(
  text: string,
  step: number,
  node: string,
  {
    argument,
    replacing,
  }: { readonly argument?: string | undefined; readonly replacing?: number | undefined } = {},
): TextChange[] {
  const syntax = syntaxOf(text);
  const wiring = wiringAt(syntax, step);
  checkName(node);
  if (replacing !== undefined)
    return tidied(text, [replace(syntax, sourceAt(wiring, replacing).member.at, node)]);
  const isFirst = argument === undefined && wiring.sources.every(({ name }) => name);
  return tidied(text, addItem(sourcesOf(wiring), named(argument, node), isFirst));
}

/** Takes the member at this offset from its step. */
export function unwire(text: string, member: number): TextChange[] {
  const syntax = syntaxOf(text);
  const wiring = wiringAt(syntax, member);
  return tidied(text, removeItems(syntax, sourcesOf(wiring), [sourceAt(wiring, member).at]));
}

/** Gives an argument this constant in place of all that it has by name. Undefined clears it. */
export function setArgument(
  text: string,
  step: number,
  argument: string,
  value: ArgumentValue | undefined,
): TextChange[] {
  const syntax = syntaxOf(text);
  const wiring = wiringAt(syntax, step);
  const old = wiring.sources.filter(({ name }) => name?.text === argument);
  const constant = value && constantOf(value);
  if (constant !== undefined && old.length === 0)
    return tidied(text, addItem(sourcesOf(wiring), named(argument, constant)));
  const set = constant === undefined ? [] : [replace(syntax, old.shift()!.member.at, constant)];
  return tidied(text, [
    ...set,
    ...removeItems(
      syntax,
      sourcesOf(wiring),
      old.map(({ at }) => at),
    ),
  ]);
}

/** Gives one more of a step's outputs a node. Without `output`, that is the main one. */
export function addTarget(text: string, step: number, node: string, output?: string): TextChange[] {
  const { targetsAt, targets } = wiringAt(syntaxOf(text), step);
  checkName(node);
  const old = targets.find(({ name }) => name?.text === output);
  if (old) throw usage(`that output already has the node ${code(old.node.text)}`);
  return tidied(text, addItem(listOf(targetsAt, targets), named(output, node), !output));
}

/** Renames a node wherever it is made, read or waited for. */
export function renameNode(text: string, from: string, to: string): TextChange[] {
  if (from === to) return [];
  const syntax = syntaxOf(text);
  checkName(to);
  if (namesIn(syntax).has(to)) throw usage(`${code(to)} already names a node or a cap`);
  if (brokenWords(syntax).includes(from))
    throw usage(`${code(from)} is in a statement with a syntax error`, 'correct that first');
  const uses = wiringsOf(syntax).flatMap((wiring) => [
    ...readingsOf(wiring, from).map(({ member }) => ({ text: from, at: member.at })),
    ...wiring.targets.map(({ node }) => node),
  ]);
  const names = [...uses, ...(isMade(syntax, from) ? awaitedIn(syntax) : [])];
  const found = names.filter((name) => name.text === from);
  return tidied(
    text,
    found.map(({ at }) => replace(syntax, at, to)),
  );
}

/** If it is, `after=name` means that node, and otherwise a cap. */
function isMade(syntax: MachineSyntax, name: string): boolean {
  return wiringsOf(syntax).some((wiring) => makes(wiring, name));
}

function awaitedIn(syntax: MachineSyntax): Name[] {
  return wiringsOf(syntax).flatMap((wiring) => gatesOf(wiring).map(({ value }) => value));
}

function constantOf(value: ArgumentValue): string {
  const written = 'json' in value ? value.json.trim() : value.text;
  const scanner = new Scanner({ name: 'the value', text: written });
  const constant = new Problems().attempt(() => readConstant(scanner));
  const isWhole = constant !== undefined && spanText(constant.at) === written;
  if ('text' in value)
    return isWhole && constant.text === written ? written : JSON.stringify(written.toWellFormed());
  if (isWhole) return written;
  throw usage('this is not JSON', 'write 20, true, "text" in double quotes, [1, 2] or {"k": 1}');
}

function checkName(name: string): void {
  const fits = isName(name) && name.length <= LIMITS['characters in a name'];
  if (fits && !['true', 'false', 'null'].includes(name)) return;
  throw usage(
    `${code(name)} cannot be a name`,
    'a name is a letter or _, then letters, digits, _ or -',
  );
}

function named(name: string | undefined, value: string): string {
  if (name === undefined) return value;
  if (!isName(name)) throw usage(`${code(name)} is no name that a machine can use`);
  return `${name}=${value}`;
}
