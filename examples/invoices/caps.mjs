export const parse = {
  description: 'Finds the customer and the total in the text of an invoice.',
  out: 'json',
  run(text) {
    const field = (label) => {
      const found = new RegExp(`^${label}: (.+)`, 'm').exec(text);
      if (!found) throw new Error(`the invoice has no line that starts with "${label}:"`);
      return found[1].trim();
    };
    return { customer: field('Customer'), total: field('Total') };
  },
};
