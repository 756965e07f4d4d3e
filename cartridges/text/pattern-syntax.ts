import { type AST, RegExpParser } from '@eslint-community/regexpp';

/** For a pattern in Unicode mode. Positions are those in its `source`. */
export function syntaxOf({ source }: RegExp): AST.Pattern {
  return new RegExpParser().parsePattern(source, 0, source.length, { unicode: true });
}
