import { type AST, RegExpParser } from '@eslint-community/regexpp';

/** For a pattern in Unicode mode. Positions are those in its `source`. Nothing if it is nested too deeply. */
export function syntaxOf({ source }: RegExp): AST.Pattern | undefined {
  try {
    return new RegExpParser().parsePattern(source, 0, source.length, { unicode: true });
  } catch (thrown) {
    if (!(thrown instanceof RangeError)) throw thrown;
  }
}
