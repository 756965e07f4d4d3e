/** What follows the `//` of a URL, or the opening quote of one that lacks it. */
const AFTER_SCHEME = /(?<=\/\/|^\s{0,9}(?:url|fabric)\s{0,9}=\s{0,9}["'](?!\w{0,9}:\/\/)).*/gm;

/** A mistake is shown with its line, so passwords and queries are blotted out of that. */
export function withoutCredentials(text: string): string {
  const hide = (secret: string): string => '*'.repeat(secret.length);
  return text.replace(AFTER_SCHEME, (rest) => {
    const login = hide(rest.slice(0, Math.max(0, rest.lastIndexOf('@'))));
    return login + rest.slice(login.length).replace(/(?<=\?)[^\s"']+/g, hide);
  });
}

/** A password may hold a slash or a blank, so only a port shows that a colon begins none. */
const LOGIN = /(:\/\/)(?:[^\s/"']*|[^\s/:@["']*:(?!\d+(?:[/?#\s"',)]|$))[^@"']*)@/g;
const BARE_LOGIN = /^(\s*)(?!mailto:)[\w.-]+:[^\s/@]+@/;
const PARAMETER = /([?&#;])([\w.-]{1,80})=[^\s&#"']+/g;
const SECRET_WORD =
  /^((api|access)?(key|token)|secret|sig(nature)?|pass(word|wd)?|pwd|auth|credentials?|jwt)$/i;

/** For a short piece of any text. The rest of a URL's query stays, since it tells items apart. */
export function withoutLogins(text: string): string {
  const isSecret = (name: string): boolean =>
    name.split(/[_.-]|(?<=[a-z])(?=[A-Z])/).some((word) => SECRET_WORD.test(word));
  return text
    .replace(LOGIN, '$1…@')
    .replace(BARE_LOGIN, '$1…@')
    .replace(PARAMETER, (whole, mark: string, name: string) =>
      isSecret(name) ? `${mark}${name}=…` : whole,
    );
}
