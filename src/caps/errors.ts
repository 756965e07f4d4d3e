export type UrnErrorKind =
  | 'WhitespaceInInput'
  | 'Empty'
  | 'MissingPrefix'
  | 'EmptyPrefix'
  | 'EmptyTagComponent'
  | 'DuplicateKey'
  | 'DuplicateValue'
  | 'UnterminatedQuote'
  | 'InvalidEscapeSequence'
  | 'InvalidCharacter'
  | 'PrefixMismatch'
  | 'VoidNotAlone'
  | 'InvalidSide'
  | 'InvalidEffect'
  | 'IllegalDeclaration'
  | 'RuntimeMediaInference';

/** A URN that is malformed, or a question that the URNs involved cannot answer. */
export class UrnError extends Error {
  override readonly name = 'UrnError';

  constructor(
    readonly kind: UrnErrorKind,
    message: string,
  ) {
    super(message);
  }
}

/** A cap, manifest or media definition that breaks a rule. The message names field and rule. */
export class DefinitionError extends Error {
  override readonly name = 'DefinitionError';
}
