import { type Span, usage } from '../events/failure.js';
import { parseMachine } from './parse.js';
import { Problems } from './problems.js';
import { Scanner } from './scanner.js';
import type { MachineSyntax, WiringStatement, WrittenPolicy, WrittenSource } from './syntax.js';
import { spanText, type WrittenList } from './text-edit.js';

/* Finds the parts of a machine's text that an edit is about. */

/** It also takes a text that has only comments, or statements that are broken. */
export function syntaxOf(text: string, name = 'the machine'): MachineSyntax {
  const source = { name, text };
  const { ended, comments } = new Scanner(source);
  return ended
    ? { source, statements: [], tokens: [], comments }
    : parseMachine(source, new Problems());
}

/** The names of nodes and caps, and whatever may be one in a broken statement. */
export function namesIn(syntax: MachineSyntax): Set<string> {
  const names = syntax.statements.flatMap((each) => {
    if (each.kind !== 'wiring') return each.kind === 'broken' ? [] : [each.alias.text];
    const read = each.sources.flatMap(({ member }) => (member.kind === 'node' ? member.node : []));
    return [each.step.text, ...read, ...each.targets.map(({ node }) => node.text)];
  });
  return new Set([...names, ...brokenWords(syntax)]);
}

export function brokenWords({ statements }: MachineSyntax): string[] {
  return statements.flatMap(({ kind, at }) => (kind === 'broken' ? wordsOf(at) : []));
}

/** Whatever may be a name in a stretch of text that does not parse. */
export function wordsOf(at: Span): string[] {
  return spanText(at).split(/-+>|[^\w-]+/);
}

export function wiringsOf({ statements }: MachineSyntax): WiringStatement[] {
  return statements.filter((statement) => statement.kind === 'wiring');
}

/** The steps that `after=name` means: the one that makes that node, or else all with that cap. */
export function stepsCalled(syntax: MachineSyntax, name: string): WiringStatement[] {
  const makers = wiringsOf(syntax).filter((each) => makes(each, name));
  return makers.length > 0 ? makers : wiringsOf(syntax).filter(({ step }) => step.text === name);
}

export function wiringAt(syntax: MachineSyntax, offset: number): WiringStatement {
  return partAt(wiringsOf(syntax), offset, 'step');
}

export function sourceAt({ sources }: WiringStatement, offset: number): WrittenSource {
  return partAt(sources, offset, 'member');
}

function partAt<T extends { readonly at: Span }>(
  parts: readonly T[],
  offset: number,
  what: string,
): T {
  const found = parts.find(({ at }) => at.start <= offset && offset < at.end);
  if (found) return found;
  throw usage(`that ${what} is no longer in the text`);
}

export const listOf = (at: Span, items: readonly { readonly at: Span }[]): WrittenList => ({
  at,
  items: items.map((item) => item.at),
});
export const sourcesOf = ({ sourcesAt, sources }: WiringStatement): WrittenList =>
  listOf(sourcesAt, sources);
export const makes = ({ targets }: WiringStatement, name: string): boolean =>
  targets.some(({ node }) => node.text === name);
export const readingsOf = ({ sources }: WiringStatement, node: string): WrittenSource[] =>
  sources.filter(({ member }) => member.kind === 'node' && member.node === node);
export const gatesOf = ({ writtenPolicy }: WiringStatement): WrittenPolicy['entries'] =>
  writtenPolicy?.entries.filter(({ key }) => key.text === 'after') ?? [];
