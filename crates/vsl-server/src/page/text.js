// Puts text on the page. Agents choose much of it, so none is ever parsed as markup.

/** What would show as nothing, or would reorder what is around it. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** What stands in place of a value that is gone. */
export const GONE = '[erased or absent]';

export const byId = (id) => document.getElementById(id);

export function visible(value) {
  const name = (unseen) => `⟨U+${unseen.codePointAt(0).toString(16).toUpperCase().padStart(4, '0')}⟩`;
  return String(value.rawJSON ?? value).replace(UNSEEN, name);
}

/** Makes `tag.class.class`. Children that are null or false are left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const child of children.filter((child) => child != null && child !== false)) {
    made.append(child instanceof Node ? child : visible(child));
  }
  return made;
}

/** Touches the page only if the text differs, which keeps a selection and spares a screen reader. */
export function say(target, text, tone) {
  if (target.textContent !== visible(text)) target.textContent = visible(text);
  for (const name of ['good', 'bad']) target.classList.toggle(name, name === tone);
}

/** A value in full. JSON escapes the line breaks in strings, so those that remain are its own. */
export function json(value) {
  const block = element('pre');
  block.textContent = JSON.stringify(value, null, 2).split('\n').map(visible).join('\n');
  return block;
}

/** A command for a POSIX shell, which leads to this server. Its operand cannot pass for an option. */
export function command(words, operand) {
  const ending = operand === undefined ? [] : [...(operand.startsWith('-') ? ['--'] : []), operand];
  return element('pre.command', [...words, ...ending].map(quote).join(' '));
}

function quote(word) {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  if (visible(word) === word && !word.includes('\\')) return `'${word.replaceAll("'", "'\\''")}'`;
  // Quotes cannot carry what a terminal must not be sent, and `printf` can.
  const octal = [...new TextEncoder().encode(word)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`);
  return `"$(printf '${octal.join('')}')"`;
}

/** The time of day here, with the date unless it is today's. */
export function moment(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: isToday ? undefined : 'medium', timeStyle: 'medium' });
}

export const toolOf = ({ server, tool }) => (server ? `${server}/${tool}` : tool);
