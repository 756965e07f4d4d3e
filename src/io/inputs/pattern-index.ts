/** Finds the few of many patterns that a name may match, by a text that each of them requires. */
export class PatternIndex<Pattern> {
  private readonly byText = new Map<string, number[]>();
  private readonly lengths = new Set<number>();

  constructor(
    private readonly patterns: readonly Pattern[],
    textsOf: (pattern: Pattern) => readonly string[],
  ) {
    const texts = patterns.map(textsOf);
    const uses = new Map<string, number>();
    for (const text of texts.flat()) uses.set(text, (uses.get(text) ?? 0) + 1);
    texts.forEach((own, at) => {
      const [rarest = ''] = own.toSorted((a, b) => uses.get(a)! - uses.get(b)!);
      if (!this.byText.get(rarest)?.push(at)) this.byText.set(rarest, [at]);
      this.lengths.add(rarest.length);
    });
  }

  /** In the order in which they were given. */
  candidates(name: string): readonly Pattern[] {
    if (this.patterns.length <= 1) return this.patterns;
    const found = new Set<readonly number[]>();
    for (const length of this.lengths) {
      for (let at = 0; at + length <= name.length; at++) {
        const positions = this.byText.get(name.slice(at, at + length));
        if (positions) found.add(positions);
      }
    }
    return [...found]
      .flat()
      .sort((a, b) => a - b)
      .map((at) => this.patterns[at]!);
  }
}
