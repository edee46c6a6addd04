// Where cells go. Rows and columns count from 1, and no two cells ever overlap.

export const USUAL_COLUMNS = 3;
export const MOST = 1000; // Rows, or columns.

export const sheetWith = (book, id) => book.sheets.find((sheet) => sheet.id === id);
export const homeOf = (book, id) => book.sheets.find((sheet) => sheet.cells.some((c) => c.id === id));
export const cellWith = (book, id) => homeOf(book, id)?.cells.find((cell) => cell.id === id);
export const inOrder = (cells) => cells.toSorted((a, b) => a.row - b.row || a.column - b.column);
export const letters = (n) => (n ? letters(Math.floor((n - 1) / 26)) + String.fromCharCode(65 + ((n - 1) % 26)) : "");
export const addressOf = (cell) => letters(cell.column) + cell.row;

export function parseAddress(text) {
  const [, word, row] = text.toUpperCase().match(/([A-Z]+)\s*(\d+)/) ?? [];
  const column = word && [...word].reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0);
  return word ? { row: Number(row), column } : {};
}

export function extent(sheet) {
  const last = (start, span) => Math.max(0, ...sheet.cells.map((c) => c[start] + c[span] - 1));
  return { rows: last("row", "rows"), columns: last("column", "columns") };
}

const meet = (a, b, start, span) => a[start] < b[start] + b[span] && b[start] < a[start] + a[span];
export const overlap = (a, b) => meet(a, b, "row", "rows") && meet(a, b, "column", "columns");
const isFree = (sheet, area) => !sheet.cells.some((cell) => overlap(cell, area));

/** The first free place for a cell, in the row or the column that is wanted, if one is. */
function firstFree(sheet, cell, { row, column }) {
  const width = Math.max(Math.max(USUAL_COLUMNS, extent(sheet).columns) - cell.columns + 1, 1);
  for (let n = 0; ; n++) {
    const place = {
      row: row ?? (column ? n + 1 : Math.floor(n / width) + 1),
      column: column ?? (row ? n + 1 : (n % width) + 1),
    };
    if (isFree(sheet, { ...cell, ...place })) return place;
  }
}

/** Cells that are in the way go to `vacated`, a sheet and a place, or else to a free place. */
export function put(sheet, cell, wanted = {}, vacated = { sheet }) {
  const isFixed = wanted.row && wanted.column;
  const { row, column } = isFixed ? wanted : firstFree(sheet, cell, wanted);
  const placed = { ...structuredClone(cell), row, column };
  const ousted = sheet.cells.filter((other) => overlap(other, placed));
  sheet.cells = [...sheet.cells.filter((other) => !ousted.includes(other)), placed];
  for (const other of ousted) {
    const fits = vacated.place && isFree(vacated.sheet, { ...other, ...vacated.place });
    put(vacated.sheet, other, fits ? vacated.place : {});
  }
}

export function remove(book, ids) {
  const gone = new Set(ids);
  for (const sheet of book.sheets) sheet.cells = sheet.cells.filter((cell) => !gone.has(cell.id));
}

/** The first cell goes to `place`, and the others keep their places beside it. */
export function move(book, ids, sheetId, place = {}, spans = {}) {
  const [target, from] = [sheetWith(book, sheetId), homeOf(book, ids[0])];
  const cells = ids.map((id) => cellWith(book, id)).filter(Boolean);
  if (!target || !from) return;
  const shift = (key) => {
    const all = cells.map((cell) => cell[key]);
    return Math.min(Math.max(place[key] - all[0], 1 - Math.min(...all)), MOST - Math.max(...all));
  };
  const [down, across] = [shift("row"), shift("column")];
  remove(book, ids);
  for (const { row, column, ...cell } of cells) {
    const wanted = place.row ? { row: row + down, column: column + across } : {};
    put(target, { ...cell, ...spans }, wanted, { sheet: from, place: { row, column } });
  }
}

export function freeName(book, name) {
  const taken = new Set(book.sheets.map((sheet) => sheet.name));
  let found = name ?? `Sheet ${book.sheets.length + 1}`;
  for (let n = 2; taken.has(found); n++) found = name ? `${name} (${n})` : `Sheet ${n}`;
  return found;
}

/** Give each output of a new cell a cell of its own, where its workflow wants it. */
export function spread(book, id, outputs) {
  const [home, cell] = [homeOf(book, id), cellWith(book, id)];
  if (!cell?.isNew) return;
  delete cell.isNew;
  const wishes = outputs.map(({ place = {} }) =>
    Object.fromEntries(Object.entries(place).filter(([key, value]) => key === "sheet" || value <= MOST)),
  );
  const hasWishes = wishes.some((wish) => Object.keys(wish).length);
  if (!hasWishes && outputs.filter((output) => output.picture).length < 2) return;
  remove(book, [id]);
  const firmness = ([, wish]) => Boolean(wish.row) + Boolean(wish.column);
  for (const [part, wish] of [...wishes.entries()].sort((a, b) => firmness(b) - firmness(a))) {
    const own = { ...cell, id: part ? `${id}.${part}` : id, rows: wish.rows ?? 1, columns: wish.columns ?? 1 };
    if (outputs.length > 1) own.part = part;
    let sheet = wish.sheet ? book.sheets.find((item) => item.name === wish.sheet) : home;
    if (!sheet) book.sheets.push((sheet = { id: `${id}-${part}`, name: wish.sheet, cells: [] }));
    put(sheet, own, hasWishes || part ? wish : cell);
  }
}
