/** The default variable for the groups' secret. No child inherits it, even without groups. */
export const SECRET_VARIABLE = 'CAPDAG_SECRET';

export function withoutSecret(env = process.env): NodeJS.ProcessEnv {
  return SECRET_VARIABLE in env ? { ...env, [SECRET_VARIABLE]: undefined } : env;
}
