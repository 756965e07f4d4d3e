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

/**
 * A password may hold any character, so only a port shows that a colon begins none. It is taken to
 * end at the last `@` before the query, though that may hide a part of the path.
 */
const LOGIN =
  /(:\/\/)(?:[^\s/:@["']*:(?!\d+(?:[/?#\s"',)]|$))[^@]*(?:@[^\s/"]*\/[^\s?#"]*|@[^\s/"]*)?|[^\s/"]*)@/g;
const BARE_LOGIN = /^(\s*)(?!mailto:)[\w.-]+:[^\s/@]+@/;
const PARAMETER = /([?&#;])([\w.-]{1,80})=[^\s&#"']+/g;
const SECRET = /token|key|secret|sig|pass|pwd|auth|credential|jwt/i;
/** They only happen to hold one of those. In doubt, a value is hidden. */
const HARMLESS = /keyword|author(?!i[sz])|design|assign|passenger/gi;

/** For a short piece of any text. The rest of a URL's query stays, since it tells items apart. */
export function withoutLogins(text: string): string {
  const isSecret = (name: string): boolean => SECRET.test(name.replace(HARMLESS, '-'));
  return text
    .replace(LOGIN, '$1…@')
    .replace(BARE_LOGIN, '$1…@')
    .replace(PARAMETER, (whole, mark: string, name: string) =>
      isSecret(name) ? `${mark}${name}=…` : whole,
    );
}
