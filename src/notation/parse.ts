import { CapUrn } from '../caps/cap-urn.js';
import { UrnError } from '../caps/errors.js';
import type { SourceText } from '../events/failure.js';
import { endOfQuote, readString } from './constant.js';
import { checkLimit } from './limits.js';
import { checking, type Problems } from './problems.js';
import { skipStatement } from './recover.js';
import { refuse } from './refuse.js';
import { Scanner } from './scanner.js';
import type { CapHeader, MachineHeader, MachineSyntax, Name, Statement } from './syntax.js';
import { readSource, readWiring, unnamedSource, WIRING_HINT } from './wiring.js';

/**
 * Reads machine notation, without looking names up. If `given` is passed, errors are added to it,
 * and the statements that have them are kept as broken ones.
 */
export function parseMachine(source: SourceText, given?: Problems): MachineSyntax {
  const beginning = { source, start: 0, end: 0 };
  const hint = 'pass large values as inputs, not as constants';
  checkLimit('characters in a machine', source.text.length, beginning, hint);
  const scanner = new Scanner(source);
  if (scanner.ended) refuse('Empty', beginning, 'the machine is empty', WIRING_HINT);
  return checking(given, (problems) => {
    const statements: Statement[] = [];
    while (!scanner.ended) {
      const start = scanner.offset;
      statements.push(problems.attempt(() => readBracketed(scanner)) ?? readBroken(scanner, start));
    }
    return { source, statements, tokens: scanner.tokens, comments: scanner.comments };
  });
}

function readBracketed(scanner: Scanner): Statement {
  const start = scanner.offset;
  if (!scanner.take('[')) return readStatement(scanner);
  const statement = readStatement(scanner);
  if (scanner.take(']')) return { ...statement, at: scanner.since(start) };
  const hint = 'each statement has brackets of its own: `[a -> f -> b][b -> g -> c]`';
  return scanner.expected('`]`', hint);
}

function readBroken(scanner: Scanner, start: number): Statement {
  scanner.rewind(start);
  skipStatement(scanner);
  return { kind: 'broken', at: scanner.since(start) };
}

function readStatement(scanner: Scanner): Statement {
  const start = scanner.offset;
  if (scanner.take('(')) {
    const sources = scanner.list(')', () => readSource(scanner));
    return readWiring(scanner, sources, scanner.since(start));
  }
  const name = scanner.name() ?? scanner.expected('a wiring or a header', WIRING_HINT);
  if (scanner.sees('cap:')) return readCapHeader(scanner, name);
  if (scanner.match(/machine(?![\w-])/y)) return readMachineHeader(scanner, name);
  if (scanner.sees('=') || scanner.sees(',')) {
    scanner.expected('`->`', 'named or several sources go in parentheses: `(x, n=5) -> take -> y`');
  }
  return readWiring(scanner, [unnamedSource(name)], name.at);
}

function readMachineHeader(scanner: Scanner, alias: Name): MachineHeader {
  if (!scanner.sees('"')) {
    scanner.expected('a path in double quotes', `write \`${alias.text} machine "other.machine"\``);
  }
  const start = scanner.offset;
  const reference = readString(scanner);
  const [referenceAt, at] = [scanner.since(start), scanner.since(alias.at.start)];
  return { kind: 'machine', alias, reference, referenceAt, at };
}

function readCapHeader(scanner: Scanner, alias: Name): CapHeader {
  const { offset: start, source } = scanner;
  const written = source.text.slice(start, endOfUrn(source.text, start));
  scanner.advance(written.length);
  const [urnAt, at] = [scanner.since(start), scanner.since(alias.at.start)];
  try {
    return { kind: 'cap', alias, urn: CapUrn.parse(written), urnAt, at };
  } catch (error) {
    if (!(error instanceof UrnError)) throw error;
    const hint = 'a header has its line or brackets to itself: `f cap:in="media:ext=pdf";extract`';
    return refuse('InvalidCapUrn', urnAt, error.message, hint);
  }
}

/** A URN runs to an unquoted `]`, the line's end or a comment, less any blanks before those. */
function endOfUrn(text: string, start: number): number {
  let end = start;
  for (let at = start; at < text.length;) {
    const character = text[at]!;
    if (']\r\n'.includes(character) || (character === '#' && at > end)) break;
    if (character === '"') at = endOfQuote(text, at) ?? at + text.slice(at).search(/[\r\n]|$/);
    else at++;
    if (character !== ' ' && character !== '\t') end = at;
  }
  return end;
}
