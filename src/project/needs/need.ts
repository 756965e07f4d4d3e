/** Something of this host that a machine needs. */
export interface Need {
  readonly kind: 'program' | 'python' | 'import' | 'variable' | 'module';
  readonly name: string;
  /** `unsure` is for what is not there, but may not be needed, as in a branch of a script. */
  readonly state: 'found' | 'missing' | 'unsure';
  /** The caps or files that need it. */
  readonly neededBy: readonly string[];
  /** Where it is, or what to do about it. Never the value of a variable. */
  readonly detail: string;
}

export function stateOf(isThere: boolean, isSure: boolean): Need['state'] {
  return isThere ? 'found' : isSure ? 'missing' : 'unsure';
}
