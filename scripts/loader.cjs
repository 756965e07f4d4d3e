// Runs one CommonJS bundle with V8's code cache, which halves the time that loading it takes.
// Node 20 keeps no such cache by itself. The build puts the bundle's name in place of BUNDLE,
// and before all this whatever the program must do even earlier, as `early`.
/* global BUNDLE, early */
const fs = require('node:fs');
const { Script } = require('node:vm');

const filename = `${__dirname}/${BUNDLE}`;
const cache = `${filename}.${process.version}-${process.arch}.cache`;
const cachedData = fs.existsSync(cache) ? fs.readFileSync(cache) : undefined;
const script = new Script(fs.readFileSync(filename, 'latin1'), { filename, cachedData });

// The build has several runs add to the cache. Otherwise only the first one writes it.
// A run that only prints its version, help or manifest would make a poor cache.
const isDue = cachedData === undefined || script.cachedDataRejected || process.env.CAPDAG_BUILDING;
if (isDue && !/^(-[hV]|(--)?help|--version|manifest)$/.test(process.argv[2] ?? '')) {
  const { cachedDataVersionTag } = require('node:v8');
  const tag = cachedDataVersionTag();
  // At the end, so that the cache holds the functions that a run really uses.
  process.once('exit', () => {
    // V8's options have changed meanwhile, and the next start would refuse it.
    if (cachedDataVersionTag() !== tag) return;
    const draft = `${cache}.${process.pid}`;
    try {
      fs.accessSync(__dirname, fs.constants.W_OK);
      fs.writeFileSync(draft, script.createCachedData());
      fs.renameSync(draft, cache);
    } catch {
      // The folder is read-only or full, which costs only time.
      if (fs.existsSync(draft)) fs.rmSync(draft);
    }
  });
}

const importMeta = {
  dirname: __dirname,
  // The first URL costs half a millisecond, and most runs need none.
  get url() {
    return require('node:url').pathToFileURL(filename).href;
  },
};
script.runInThisContext()(require, importMeta, (specifier) => import(specifier), early);
