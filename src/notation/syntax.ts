import type { CapUrn } from '../caps/cap-urn.js';
import type { SourceText, Span } from '../events/failure.js';

export interface Name {
  readonly text: string;
  readonly at: Span;
}

export interface Policy {
  readonly retry: number;
  readonly onError: 'fail' | 'absent';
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
export type Source =
  | { readonly name: undefined; readonly member: NodeMember }
  | { readonly name: Name; readonly member: NodeMember | Constant };

export interface WrittenTarget {
  /** The output's name; without one, the main output. */
  readonly name: Name | undefined;
  readonly node: Name;
}

export interface Wiring {
  readonly kind: 'wiring';
  readonly sources: readonly Source[];
  readonly step: Name;
  readonly policy: Policy;
  readonly targets: readonly WrittenTarget[];
}

export interface CapHeader {
  readonly kind: 'cap';
  readonly alias: Name;
  readonly urn: CapUrn;
  /** The URN, where it is written. */
  readonly at: Span;
}

export interface MachineHeader {
  readonly kind: 'machine';
  readonly alias: Name;
  readonly reference: string;
  /** The reference, where it is written. */
  readonly at: Span;
}

export type Header = CapHeader | MachineHeader;
export type Statement = Wiring | Header;

export interface MachineSyntax {
  readonly source: SourceText;
  readonly statements: readonly Statement[];
}
