// Numbers and codes as people read them.

const significant = (digits) => new Intl.NumberFormat("en", { maximumSignificantDigits: digits });

export const whole = (number) => number.toLocaleString("en");
export const score = (value) => significant(4).format(value);
export const percent = (fraction, digits = 3) => `${significant(digits).format(100 * fraction)}%`;
export const odds = (rate) => (rate === null ? "No limit" : `${percent(rate)}, or 1 in ${whole(Math.round(1 / rate))}`);
export const count = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;
export const sentence = (code) => code[0].toUpperCase() + code.slice(1).replace(/[._]/g, " ");
