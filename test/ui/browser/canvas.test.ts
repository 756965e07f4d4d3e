import assert from 'node:assert/strict';
import { test, type TestContext } from 'node:test';

import type { Locator } from 'playwright-core';

import { openProject } from './browser.js';

async function openCanvas(t: TestContext, text: string, others: Record<string, string> = {}) {
  const { page, stage } = await openProject(
    t,
    { 'a.machine': text, ...others },
    '/files/a.machine',
  );
  await page.setViewportSize({ width: 1500, height: 1000 });
  const canvas = page.getByRole('region', { name: 'Canvas' });
  const vertex = (name: string) => canvas.getByRole('group', { name, exact: true });
  /** Waits until the canvas shows the text as it is now. */
  const drawn = () =>
    page.locator('.canvas[aria-busy=false]:not(:has([aria-busy=true]))').waitFor();
  await drawn();
  return {
    page,
    stage,
    canvas,
    vertex,
    drawn,
    form: canvas.getByRole('region', { name: /^Selected/ }),
    editor: page.getByRole('textbox', { name: 'Text of a.machine' }),
    port: (name: string, side: 'source' | 'target') => vertex(name).locator(`.port.${side}`),
    /** Without `to`, it ends on the canvas's background. */
    async drag(from: Locator, to?: Locator) {
      await drawn();
      await from.hover();
      await page.mouse.down();
      const box = (await (to ?? canvas.locator('.canvas-graph')).boundingBox())!;
      const [x, y] = to ? [box.width / 2, box.height / 2] : [45, box.height / 3];
      await page.mouse.move(box.x + x, box.y + y, { steps: 4 });
      await page.mouse.up();
    },
    async saves(expected: string) {
      await page.keyboard.press('Control+s');
      await page.getByRole('button', { name: 'Saved' }).waitFor();
      assert.equal(stage.read('a.machine'), expected);
      await drawn();
    },
  };
}

test('dragging from a port adds a cap that fits, and the rest of the file keeps its bytes', async (t) => {
  const start = '\ufeff# Packs 😀\r\ndoc->lower   ->  low # small\r\n\r\nlow -> gzip -> packed\r\n';
  const { page, vertex, port, drag, saves } = await openCanvas(t, start);
  const picker = page.getByRole('dialog');
  await drag(port('step packed', 'source'));
  await picker.getByRole('option', { name: 'sha256' }).getByText('SHA-256 digest').waitFor();
  assert.equal(await picker.getByRole('option', { name: 'upper' }).count(), 0);
  await page.keyboard.type('digest');
  await page.keyboard.press('Enter');
  await vertex('result sha256-out').waitFor();
  const added = `${start}packed -> sha256 -> sha256-out\r\n`;
  await saves(added);

  await drag(port('step packed', 'target'));
  await picker.getByRole('option', { name: 'upper' }).click();
  await saves(
    added
      .replace('small\r\n', 'small\r\nlow -> upper -> upper-out\r\n')
      .replace('low -> gzip', 'upper-out -> gzip'),
  );
  await page.keyboard.press('Control+z');
  await page.keyboard.press('Control+z');
  await saves(start);
});

test('wires are dragged to a port or to a card, and removed', async (t) => {
  const start =
    'doc -> lower -> low\ndoc -> upper -> loud # keep\n(doc, pattern="a") -> replace -> out\n';
  const { page, canvas, vertex, port, drag, saves, form } = await openCanvas(t, start);
  await drag(port('step low', 'source'), port('step loud', 'target'));
  const rewired = start.replace('doc -> upper', 'low -> upper');
  await saves(rewired);

  await drag(port('step loud', 'source'), vertex('step out').locator('.vertex-title small'));
  await page.getByRole('button', { name: /^As pattern, in place of "a"/ }).click();
  await saves(rewired.replace('"a"', 'loud'));

  await canvas.getByRole('img', { name: 'low to step loud' }).locator('.arrow').click();
  await form.getByRole('button', { name: 'Remove' }).click();
  await saves(rewired.replace('"a"', 'loud').replace('low -> upper', '() -> upper'));

  await drag(port('step loud', 'target'));
  await page.getByRole('option', { name: 'lines' }).click();
  await vertex('input input').waitFor();
  await page.keyboard.press('Control+z');
  await drag(port('step low', 'source'), port('step loud', 'target'));
  await saves(rewired.replace('"a"', 'loud'));
});

test('no cycle is offered or wired, and the keyboard chooses a wire', async (t) => {
  const start = `a -> lower -> b
b -> upper -> c
(c, pattern=a) -> replace -> d
a -> words{after=c} -> e
a -> lines -> f
`;
  const { page, canvas, vertex, port, drag, form, saves } = await openCanvas(t, start);
  await drag(port('step c', 'source'), port('step b', 'target'));
  await canvas.getByRole('alert').getByText('would make a cycle').waitFor();
  await vertex('step b').click();
  assert.deepEqual(await form.locator('optgroup option').allTextContents(), ['f', 'a']);

  await vertex('step d').click();
  for (const node of ['c', 'a', 'c']) {
    await page.keyboard.press('w');
    await form.getByRole('heading', { name: `${node} → replace` }).waitFor();
  }
  await page.keyboard.press('w');
  await canvas.getByText('wire from a to step d').waitFor({ state: 'attached' });
  await page.keyboard.press('Delete');
  await saves(start.replace('(c, pattern=a)', 'c'));
});

test('an empty machine is built with the keyboard alone', async (t) => {
  const { page, canvas, vertex, form, saves, drawn } = await openCanvas(t, '# Counts words\n');
  const { keyboard } = page;
  async function choose(cap: string) {
    await page.getByRole('option', { name: cap }).waitFor();
    await keyboard.type(cap);
    await keyboard.press('Enter');
    await vertex(`step ${cap}-out`).waitFor();
  }
  await canvas.getByText('This machine has no steps yet').waitFor();
  await canvas.getByRole('button', { name: 'Add a step' }).press('Enter');
  await choose('lower');
  for (const cap of ['words', 'tally']) {
    await keyboard.press('a');
    await choose(cap);
  }
  await keyboard.press('F2');
  await keyboard.type('common\n');
  await vertex('result common').waitFor();
  await keyboard.press('Escape');
  for (let count = 0; count < 4; count++) await keyboard.press('ArrowDown');
  await form.getByRole('heading', { name: 'tally' }).waitFor();
  await keyboard.press('Enter');
  await keyboard.press('Tab');
  await keyboard.press('Tab');
  await keyboard.type('3\n');
  await drawn();
  await keyboard.press('Escape');
  await keyboard.press('ArrowDown');
  await keyboard.press('ArrowDown');
  await keyboard.press('Delete');
  await saves(
    '# Counts words\ninput -> words -> words-out\n(words-out, top=3) -> tally -> common\n',
  );
});

test('the form is made from the declaration, and refuses what would break the text', async (t) => {
  const start = 'url -> fetch{retry=2} -> page\npage -> replace -> out\n';
  const { page, vertex, form, saves, editor, canvas } = await openCanvas(t, start);
  const field = (name: string) => form.getByRole('textbox', { name, exact: true });
  await vertex('step out').getByText('pattern=?').click();
  await form.getByRole('group', { name: 'pattern' }).getByText('required').waitFor();
  await editor.locator('.cm-highlighted', { hasText: 'replace' }).waitFor();
  await field('pattern').fill('"\\d"');
  await page.keyboard.press('Tab');
  await form.getByRole('combobox', { name: 'Wire with' }).selectOption('An empty text');
  const second = '(page, pattern="\\"\\\\d\\"", with="") -> replace -> out\n';

  await vertex('step page').click();
  await form.getByText('Seconds for which a server may be silent').waitFor();
  assert.equal(await field('method').getAttribute('placeholder'), 'Default: "GET"');
  await field('headers').fill('{oops');
  await page.keyboard.press('Enter');
  await canvas.getByRole('alert').getByText('this is not JSON').waitFor();
  await field('headers').fill('{"b": "1", "a": "2"}');
  await field('Name').fill('out');
  await page.keyboard.press('Enter');
  await canvas.getByRole('alert').getByText('already names a node').waitFor();
  await page.keyboard.press('Escape');
  // Saving takes a value that is still being typed.
  await field('timeout').fill('5');
  await saves(
    `(url, headers={"b": "1", "a": "2"}, timeout=5) -> fetch{retry=2} -> page\n${second}`,
  );
  assert.equal(await field('headers').inputValue(), '{"b": "1", "a": "2"}');

  await field('headers').fill('');
  await field('timeout').fill('');
  await form.getByRole('button', { name: 'Use the output error' }).click();
  await saves(`url -> fetch{retry=2} -> (page, error=fetch-error)\n${second}`);
});

test('errors show on their steps, and nothing moves while the text is broken', async (t) => {
  const { page, vertex, editor, drawn } = await openCanvas(t, 'a -> lower -> b\nb -> upper -> c');
  const place = await vertex('step b').boundingBox();
  await editor.press('Control+End');
  await page.keyboard.press('Backspace');
  await vertex('step c')
    .getByText(/^expected/)
    .waitFor();
  await drawn();
  assert.deepEqual(await vertex('step b').boundingBox(), place);
  await page.keyboard.type('c\na -> nope -> d');
  await vertex('step d').getByText('`nope`').waitFor();
  await vertex('step c').getByText('Puts a text in upper case').waitFor();
  const input = await vertex('input a').boundingBox();
  await page.keyboard.type('\na -> words -> e');
  await vertex('step e').waitFor();
  assert.deepEqual(await vertex('input a').boundingBox(), input);
});

test('an edit finds its step in a text that has changed since it was drawn', async (t) => {
  const start = 'a -> lower -> b\nb -> upper -> c\nc -> words -> d\n';
  const { page, vertex, editor, canvas, stage } = await openCanvas(t, start);
  await page.route('**/api/analyse', () => {});
  await editor.press('Control+Home');
  await page.keyboard.insertText('x -> gzip -> yy\n');
  await vertex('step c').click();
  await page.keyboard.press('Delete');
  await vertex('step c').click();
  await page.keyboard.press('Delete');
  await canvas.getByRole('alert').getByText('has changed in the text').waitFor();
  await page.getByRole('button', { name: 'Save', exact: true }).click();
  await page.getByRole('button', { name: 'Saved' }).waitFor();
  assert.equal(stage.read('a.machine'), 'x -> gzip -> yy\na -> lower -> b\nb -> words -> d\n');
});

test('maps are boxes around their steps, and an included machine is one step', async (t) => {
  const start = `tidy machine "tidy.machine"
doc -> lines -> line
line -> tidy -> neat
neat -> words -> word
word -> upper -> loud
loud -> join -> all
`;
  const tidy = { 'tidy.machine': 'x -> lower -> y\ny -> upper -> z\n' };
  const { page, canvas, vertex, port, saves } = await openCanvas(t, start, tidy);
  async function stepsIn(label: string) {
    const box = (await canvas.locator('.react-flow__node-box', { hasText: label }).boundingBox())!;
    const inside: string[] = [];
    for (const name of ['line', 'neat', 'word', 'loud', 'all']) {
      const { y } = (await vertex(`step ${name}`).boundingBox())!;
      if (y > box.y && y < box.y + box.height) inside.push(name);
    }
    return inside;
  }
  assert.deepEqual(await stepsIn('for each line'), ['neat', 'word', 'loud', 'all']);
  assert.deepEqual(await stepsIn('for each word'), ['loud']);
  assert.equal(await port('step line', 'source').innerText(), 'line\ntext[]');
  assert.match((await port('step line', 'source').getAttribute('title'))!, /sequence of media:/);
  await vertex('step neat').getByText('tidy', { exact: true }).click();
  await page.keyboard.press('Delete');
  await saves(start.replace('line -> tidy -> neat\nneat', 'line'));
});

test('the longest chain is drawn, and one more step is declined', async (t) => {
  const steps = Array.from({ length: 499 }, (_, at) => `n${at} -> lower -> n${at + 1}\n`);
  const { page, canvas, vertex, editor } = await openCanvas(
    t,
    `a -> words -> n0\n${steps.join('')}`,
  );
  await vertex('step n1').waitFor();
  await editor.press('Control+End');
  await page.keyboard.insertText('a -> upper -> b');
  await canvas.getByText('There are 501 steps, and at most 500 are drawn').waitFor();
});

test('a flow is drawn once the project is trusted, and again when it is saved', async (t) => {
  const flow = (middle: string) => `import { pipeline, source, sink } from 'capdag/flow';
const numbers = source(function* numbers() { yield 1; });
function ${middle}(n) { return n; }
export default pipeline(numbers, ${middle}, sink(function show() {}));
`;
  const { page, stage } = await openProject(t, { 'f.mjs': flow('twice') }, '/files/f.mjs', {
    isTrusted: false,
  });
  await page.getByRole('button', { name: 'Trust this project' }).click();
  await page.getByRole('group', { name: 'step twice' }).waitFor();
  stage.write({ 'f.mjs': flow('thrice') });
  await page.getByRole('group', { name: 'step thrice' }).waitFor();
});

test('a form that is ahead of the drawing uses the new name, and an old name is refused', async (t) => {
  const { page, vertex, form, canvas, stage } = await openCanvas(
    t,
    'a -> lower -> b\na -> upper -> c\n',
  );
  await page.route('**/api/analyse', () => {});
  await vertex('step b').click();
  await form.getByRole('textbox', { name: 'Name' }).fill('low');
  await form.getByRole('button', { name: /^Add a step that reads/ }).click();
  await page.getByRole('option', { name: 'words', exact: true }).click();
  await vertex('step c').click();
  await form.getByRole('combobox', { name: / reads$/ }).selectOption('b');
  await canvas.getByRole('alert').getByText('no longer has the node `b`').waitFor();
  await page.keyboard.press('Control+s');
  await page.getByRole('button', { name: 'Saved' }).waitFor();
  assert.equal(
    stage.read('a.machine'),
    'a -> lower -> low\nlow -> words -> words-out\na -> upper -> c\n',
  );
});

test('the form of a rename that was undone stays closed', async (t) => {
  const { page, vertex, form, editor } = await openCanvas(t, 'a -> lower -> b\n');
  await vertex('step b').click();
  await page.keyboard.press('F2');
  await page.keyboard.type('low\n');
  await vertex('step low').waitFor();
  await page.keyboard.press('Control+z');
  await vertex('step b').waitFor();
  await page.route('**/api/analyse', () => {});
  await editor.press('Space');
  await page.locator('.canvas[aria-busy=true]').waitFor();
  assert.equal(await form.count(), 0);
});

test('the form of an added sink is its own, though another sink has the same cap', async (t) => {
  const settings = `[commands.keep]
run = ["tee", "{to}"]
out = "void"
args = { to = "kept.txt" }
`;
  const start = 'a -> lower -> b\na -> keep -> ()\nb -> upper -> c\n';
  const { page, vertex, form, saves, drawn } = await openCanvas(t, start, {
    'capdag.toml': settings,
  });
  await vertex('step c').click();
  await page.keyboard.press('a');
  await page.getByRole('option', { name: 'keep', exact: true }).click();
  await drawn();
  await form.getByRole('textbox', { name: 'to', exact: true }).fill('c.txt');
  await saves(`${start}(c, to="c.txt") -> keep -> ()\n`);
});

test('a wire dropped on a result reads it, and arrow keys in a menu change nothing yet', async (t) => {
  const start = 'a -> lower -> b\na -> upper -> c\n';
  const { page, vertex, port, drag, form, saves } = await openCanvas(t, start);
  await drag(port('step c', 'target'), vertex('result b'));
  await saves(start.replace('a -> upper', 'b -> upper'));

  await vertex('step c').click();
  await form.getByRole('combobox', { name: / reads$/ }).press('ArrowDown');
  await form.locator('select:open').waitFor();
  assert.ok(await page.getByRole('button', { name: 'Saved' }).isVisible());
});

test('a refused name does not follow to the step that another panel selects', async (t) => {
  const start = 'a -> lower -> b\nb -> upper -> c\n';
  const { page, vertex, form } = await openCanvas(t, start, { 'in.txt': 'Hi\n' });
  await page.getByRole('tab', { name: 'Data' }).click();
  const panel = page.getByRole('tabpanel', { name: 'Data' });
  await panel.getByLabel('a', { exact: true }).fill('in.txt');
  await panel.getByRole('button', { name: 'Try', exact: true }).click();
  await panel.getByText('Ran: b, c.').waitFor();
  await vertex('step b').click();
  const name = form.getByRole('textbox', { name: 'Name' });
  await name.fill('not a name');
  await panel.getByRole('button', { name: /^c upper/ }).click();
  await form.getByRole('heading', { name: 'upper' }).waitFor();
  assert.equal(await name.inputValue(), 'c');
});
