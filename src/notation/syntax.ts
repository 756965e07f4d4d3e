import type { CapUrn } from '../caps/cap-urn.js';
import type { SourceText, Span } from '../events/failure.js';

/* Each part has its span as `at`, so that a tool can change that part and leave the rest alone. */

export interface Name {
  readonly text: string;
  readonly at: Span;
}

export interface Policy {
  readonly retry: number;
  readonly onError: 'fail' | 'absent';
  /** Starts a second. */
  readonly rate?: number;
  /** Seconds before the first retry. */
  readonly backoff?: number;
  /** Seconds for one attempt. */
  readonly timeout?: number;
  /** Overrides the cap's own choice. */
  readonly resume?: boolean;
}

/** The braces after a step's name. */
export interface WrittenPolicy {
  readonly entries: readonly { readonly key: Name; readonly value: Name; readonly at: Span }[];
  readonly at: Span;
}

export interface NodeMember {
  readonly kind: 'node';
  readonly node: string;
  readonly at: Span;
}

export interface Constant {
  readonly kind: 'constant';
  readonly canonical: string;
  /** What the cap receives: a string bare, null empty, the rest as JSON. */
  readonly text: string;
  readonly at: Span;
}

/** A member, under the name of its argument if one is written. A constant always has one. */
export type WrittenSource =
  | { readonly name: undefined; readonly member: NodeMember; readonly at: Span }
  | { readonly name: Name; readonly member: NodeMember | Constant; readonly at: Span };

export interface WrittenTarget {
  /** The output's name; without one, the main output. */
  readonly name: Name | undefined;
  readonly node: Name;
  readonly at: Span;
}

export interface WiringStatement {
  readonly kind: 'wiring';
  readonly sources: readonly WrittenSource[];
  /** With the parentheses, like `targetsAt`. */
  readonly sourcesAt: Span;
  readonly step: Name;
  readonly policy: Policy;
  readonly writtenPolicy: WrittenPolicy | undefined;
  readonly targets: readonly WrittenTarget[];
  readonly targetsAt: Span;
  readonly at: Span;
}

export interface CapHeader {
  readonly kind: 'cap';
  readonly alias: Name;
  readonly urn: CapUrn;
  readonly urnAt: Span;
  readonly at: Span;
}

export interface MachineHeader {
  readonly kind: 'machine';
  readonly alias: Name;
  readonly reference: string;
  readonly referenceAt: Span;
  readonly at: Span;
}

/** Text that could not be parsed. */
interface BrokenStatement {
  readonly kind: 'broken';
  readonly at: Span;
}

export type Header = CapHeader | MachineHeader;
/** A statement's `at` includes its brackets, if it has any. */
export type Statement = WiringStatement | Header | BrokenStatement;

/** All of the text that is neither a token nor a comment is blanks, or a BOM. */
export interface MachineSyntax {
  readonly source: SourceText;
  readonly statements: readonly Statement[];
  readonly tokens: readonly Span[];
  /** Each from its `#` to the end of its line. */
  readonly comments: readonly Span[];
}
