import {
  atMost,
  choice,
  count,
  matching,
  named,
  schemaOf,
  seconds,
  table,
  text,
  texts,
} from '../project/toml-keys.js';
import { MAX_WORKERS } from './limits.js';

/* The keys of a deploy file. The file is read with these, and its JSON Schema is made from them. */

export const OPTION_KEYS = {
  secret: text('What the driver and its groups share: at least 16 characters.'),
  secret_env: matching(
    'The variable that holds the secret. The default is CAPDAG_SECRET.',
    /^[A-Za-z_]\w*$/,
    'must be the name of an environment variable',
  ),
  connect_timeout: seconds(
    'Seconds that the driver and a group wait for each other. The default is 60.',
  ),
  reconnect_timeout: seconds('Seconds that a connection may stay down. The default is 30.'),
};

export const STEP_KEYS = {
  workers: atMost(MAX_WORKERS, count('How many processes share the items.')),
  emit: choice('How items are given to the workers.', ['on_demand', 'round_robin', 'key']),
  key: text('With emit = "key": items with the same value in this field go to the same worker.'),
  collect: choice('The order of the results.', ['ordered', 'first_come']),
};

/** Only a group with a `broker` has these. */
export const BROKER_FILE_KEYS = {
  credentials: text('A NATS credentials file.'),
  tls_ca: text("A file with the certificate of the broker's authority."),
  tls_cert: text("A file with this host's certificate."),
  tls_key: text('A file with the key of that certificate.'),
};

export const GROUP_KEYS = {
  endpoint: text('HOST:PORT. The group listens there, and the driver dials it.'),
  broker: text('nats://HOST:PORT or tls://HOST:PORT, for a fleet.'),
  nodes: texts('The steps that it runs: names, cap aliases or globs.'),
  ssh: matching(
    'Where `launch` starts it.',
    /^[^\s-]\S*$/,
    'must be one destination, like "user@host"',
    'put options in ~/.ssh/config',
  ),
  workdir: text('The folder that `launch` starts it in.'),
  ...BROKER_FILE_KEYS,
};

export const DEPLOY_KEYS = {
  options: table('Settings for all groups.', OPTION_KEYS),
  steps: named('Farms, by step name, cap alias or glob.', schemaOf(STEP_KEYS)),
  groups: named(
    'Other hosts, and the steps that they run.',
    { ...schemaOf(GROUP_KEYS), oneOf: [{ required: ['endpoint'] }, { required: ['broker'] }] },
    [/^\w[\w.-]*$/, 'must be named with letters, digits, `_`, `.` and `-`'],
  ),
};
