// The licences of the packages that are bundled, which must go wherever their code does.
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';

/** esbuild heads the code of each file with its path. */
const BUNDLED = /^\s*\/\/ (\S*node_modules\/(?:@[^/]+\/)?[^/]+)\//gm;

/** For a package that only names its licence. */
function standardNotice(name, license, author) {
  if (license !== 'MIT' || !author) throw new Error(`${name} is bundled, and has no licence file`);
  const own = readFileSync('LICENSE', 'utf8').trim();
  return own.replace(/^Copyright .*/m, `Copyright (c) ${author.name ?? author}`);
}

function noticesFor(bundles) {
  const code = bundles.map((path) => readFileSync(path, 'utf8')).join('\n');
  const folders = new Set(Array.from(code.matchAll(BUNDLED), ([, folder]) => folder));
  if (folders.size === 0) throw new Error(`no package can be made out in ${bundles.join(', ')}`);
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license, author } = JSON.parse(
      readFileSync(`${folder}/package.json`, 'utf8'),
    );
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file));
    const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
    if (texts.length === 0) texts.push(standardNotice(name, license, author));
    return `==== ${name} ${version} (${license}) ====\n\n${texts.join('\n\n')}\n`;
  });
  return `This software includes code from these packages.\n\n${notices.join('\n')}`;
}

/** `copied` is a bundle that leaves the package by itself, and so gets its own at its end. */
export function writeNotices(copied) {
  const bundles = readdirSync('dist').filter((name) => name.endsWith('.js'));
  writeFileSync('dist/NOTICES.txt', noticesFor(bundles.map((name) => `dist/${name}`)));
  const own = `${readFileSync('LICENSE', 'utf8')}\n${noticesFor([copied])}`;
  appendFileSync(copied, `\n${own.replace(/^/gm, '// ')}\n`);
}
