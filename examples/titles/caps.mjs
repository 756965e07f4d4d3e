export const title = {
  description: 'Gives the title of a web page beside its URL.',
  out: 'json',
  args: { url: { required: true } },
  run(html, { url }) {
    const [, found = ''] = /<title[^<>]*>([^<]*)/i.exec(html) ?? [];
    return { url, title: found.trim().replace(/\s+/g, ' ') };
  },
};
