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

/** A password may hold any character, so only a port shows that a colon begins none. */
const LOGIN = /(:\/\/)(?:[^\s/:@]*:(?!\d+(?:[/?#\s]|$)).*|[^\s/]*)@|^(\s*)[\w.-]+:[^\s/@]+@/g;
const KEY_IN_QUERY =
  /([?&][\w.-]{0,40}(?:token|key|secret|sig|pass|auth|credential)[\w.-]{0,40}=)[^\s&"']+/gi;

/** For a short piece of any text. The rest of a URL's query stays, since it tells items apart. */
export function withoutLogins(text: string): string {
  return text.replace(LOGIN, '$1$2…@').replace(KEY_IN_QUERY, '$1…');
}
