// Files made from cells: a sweep's grid, values and animation, and all the sheets as a PDF.
// Every cell is checked again first, so no file holds a stale result.

import { send } from "./calls.js";
import { download } from "./sheet-calls.js";
import { labelsOf, shownBy } from "./sheet-grid.js";

const clipped = (text) => text.slice(0, 1000).toWellFormed();
const outcome = (view, error) => (error ? { error: clipped(error.message) } : { result: view.result });

/** The sweep as it was asked for, whatever has been done to its cells since. */
export async function sweepFile(runs, { cell, dimensions }, kind) {
  const { sheets, error } = await send("/api/sweeps", { cell, dimensions });
  if (error) return error;
  const cells = sheets.flatMap((sheet) => sheet.cells).sort((a, b) => a.point - b.point);
  const views = await runs.freshly(cells.map((item) => item.asked));
  const points = views?.map((view) => outcome(view, view.error));
  return views && download(`/api/sweeps/file.${kind}`, { wfid: cell.wfid, dimensions, points }, `sweep.${kind}`);
}

export async function print(runs, book) {
  const filled = () => book.data.sheets.filter((sheet) => sheet.cells.length);
  if (!(await runs.freshly(filled().flatMap((sheet) => sheet.cells.map((cell) => cell.asked))))) return;
  const printed = (cell) => {
    const { row, column, rows, columns, part, asked } = cell;
    const { view = { error: { message: "It has not run yet." } } } = runs.of(asked);
    const { title, caption } = labelsOf(cell, view);
    const content = outcome(view, shownBy(cell, view).error);
    return { row, column, rows, columns, part, wfid: asked.wfid, title: clipped(title), caption: clipped(caption), ...content };
  };
  const sheets = filled().map((sheet) => ({ name: clipped(sheet.name), cells: sheet.cells.map(printed) }));
  return download("/api/spreadsheet/pdf", { sheets }, "spreadsheet.pdf");
}
