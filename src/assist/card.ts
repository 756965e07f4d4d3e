/** What a model must know to write machines: the notation, the house style and the bundled caps. */
export function cardOf(): string {
  return 'A machine is a list of steps, each written `MEMBERS -> CAP -> TARGETS`.';
}
