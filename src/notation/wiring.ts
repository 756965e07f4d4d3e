import type { Span } from '../events/failure.js';
import { readConstant } from './constant.js';
import { argumentsHint, policyFrom, readPolicy } from './policy.js';
import { code, refuse } from './refuse.js';
import type { Scanner } from './scanner.js';
import type { Name, NodeMember, WrittenSource, WiringStatement, WrittenTarget } from './syntax.js';

export const WIRING_HINT = 'a wiring looks like `text -> words -> w`';
const CONSTANT = /["[{\d-]|(?:true|false|null)(?![\w-])(?![ \t\r\n]*=)/y;
const ARGUMENT = /[("'\d]|--?[a-z]|[\w-]+ *=/y;

/** Reads a wiring from its first arrow on. */
export function readWiring(
  scanner: Scanner,
  sources: readonly WrittenSource[],
  sourcesAt: Span,
): WiringStatement {
  if (!scanner.arrow()) scanner.expected('`->`', WIRING_HINT);
  const step = scanner.name() ?? scanner.expected('the name of a cap', WIRING_HINT);
  const writtenPolicy = readPolicy(scanner, step);
  const policy = policyFrom(writtenPolicy);
  const arrowStart = scanner.offset;
  if (!scanner.arrow()) {
    const hint = scanner.peek(ARGUMENT) ? argumentsHint(step) : targetHint(step);
    scanner.expected('a second `->`', hint);
  }
  const arrow = scanner.since(arrowStart);
  const { startsLine: endsLine, offset: targetsStart } = scanner;
  const targets = scanner.take('(')
    ? scanner.list(')', () => readTarget(scanner))
    : [unnamedTarget(readName(scanner))];
  if (endsLine && scanner.peek(/-+>/y)) {
    refuse('ParseError', arrow, 'this wiring has no target', targetHint(step));
  }
  const [, second] = targets.filter((target) => target.name === undefined);
  if (second) {
    const hint = `say which output it takes: \`OUTPUT=${second.node.text}\``;
    refuse('SeveralUnnamedTargets', second.node.at, 'only one target can be unnamed', hint);
  }
  if (scanner.peek(/-+>/y)) {
    const hint = 'a wiring has two arrows; write `a -> f -> b` and then `b -> g -> c`';
    scanner.expected('the end of the wiring', hint);
  }
  const [targetsAt, at] = [scanner.since(targetsStart), scanner.since(sourcesAt.start)];
  return {
    kind: 'wiring',
    sources,
    sourcesAt,
    step,
    policy,
    writtenPolicy,
    targets,
    targetsAt,
    at,
  };
}

function targetHint(step: Name): string {
  return `name the result, as in \`-> ${step.text} -> result\`, or drop it with \`-> ()\``;
}

export function readSource(scanner: Scanner): WrittenSource {
  if (scanner.peek(CONSTANT)) {
    const { at } = readConstant(scanner);
    const hint = 'write the name of its argument before it, as in `n=5`';
    refuse('UnnamedConstant', at, 'this constant has no name', hint);
  }
  const name = readName(scanner);
  if (!scanner.take('=')) return unnamedSource(name);
  const node = scanner.peek(CONSTANT) ? undefined : scanner.name();
  const member = node ? asMember(node) : readConstant(scanner);
  return { name, member, at: scanner.since(name.at.start) };
}

function readTarget(scanner: Scanner): WrittenTarget {
  const first = readName(scanner);
  if (!scanner.take('=')) return unnamedTarget(first);
  return { name: first, node: asNode(readName(scanner)), at: scanner.since(first.at.start) };
}

export function unnamedSource(name: Name): WrittenSource {
  return { name: undefined, member: asMember(name), at: name.at };
}

function unnamedTarget(name: Name): WrittenTarget {
  return { name: undefined, node: asNode(name), at: name.at };
}

const readName = (scanner: Scanner): Name =>
  scanner.name() ??
  scanner.expected('the name of a node', 'a name is a letter or _, then letters, digits, _ or -');

const asMember = (name: Name): NodeMember => ({
  kind: 'node',
  node: asNode(name).text,
  at: name.at,
});

function asNode(name: Name): Name {
  if (!['true', 'false', 'null'].includes(name.text)) return name;
  const message = `${code(name.text)} is a constant, so it cannot name a node`;
  return refuse('ReservedNodeName', name.at, message, 'give the node another name');
}
