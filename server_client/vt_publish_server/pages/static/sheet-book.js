// The sheets, and keeping them: on the server for a token, and else in this browser.
//
// A book is {format, sheets: [{id, name, cells, sweep?}]}. A cell is {id, asked, name, row,
// column, rows, columns}, perhaps with `part`, the one output that it shows, or with `isNew` until
// its outputs have been given their places. No result is kept, so none can come back stale.

import { call, send } from "./calls.js";

const FORMAT = 1;
const MOST_UNDONE = 30;
const EMPTY = { format: FORMAT, sheets: [{ id: "first", name: "Sheet 1", cells: [] }] };

const onServer = {
  load: () => call("/api/spreadsheet"),
  save: (revision, book) => send("/api/spreadsheet", { revision, book }, { method: "PUT" }),
};

function inBrowser(name) {
  const stored = () => JSON.parse(localStorage.getItem(name)) ?? { revision: 0 };
  const guarded = (work) => async (...given) => {
    try {
      return work(...given);
    } catch {
      return { error: { message: "This browser cannot keep the sheets.", remedy: "Sign in." } };
    }
  };
  return {
    load: guarded(stored),
    save: guarded((revision, book) => {
      if (stored().revision !== revision) return { error: { code: "changed" } };
      localStorage.setItem(name, JSON.stringify({ revision: revision + 1, book }));
      return { revision: revision + 1 };
    }),
  };
}

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export class Book {
  data = structuredClone(EMPTY);
  #loaded = null; // The last revision that came from elsewhere. No undo reaches back past it.
  #revision = null; // Until it has been loaded.
  #unsaved = []; // Edits, to make again if another window saved first.
  #earlier = [];
  #turns = Promise.resolve();

  /** `server` is the id of a server that does not know the visitor, if that is so. */
  constructor(server, { changed, failed }) {
    this.store = server ? inBrowser(`vt-publish spreadsheet ${server}`) : onServer;
    Object.assign(this, { changed, failed });
  }

  get isSaved() {
    return !this.#unsaved.length;
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  /** `edit` changes a book in place. It finds things by id, and may find them gone. */
  change(edit, { undoable = true } = {}) {
    if (undoable) this.#earlier = [...this.#earlier.slice(1 - MOST_UNDONE), structuredClone(this.data)];
    edit(this.data);
    this.#unsaved.push(edit);
    this.changed();
    this.#inTurn(() => this.#save());
  }

  undo() {
    const [{ sheets }, revision] = [this.#earlier.pop(), this.#loaded];
    this.change((data) => {
      if (revision === this.#loaded) data.sheets = structuredClone(sheets);
    }, { undoable: false });
  }

  /** Take up what another window has saved. */
  load() {
    return this.#inTurn(async () => (await this.#load()) && this.#save());
  }

  #inTurn(work) {
    return (this.#turns = this.#turns.then(work, work));
  }

  async #load() {
    const { revision, book, error } = await this.store.load();
    if (error) return this.failed(error);
    if (book && book.format !== FORMAT) {
      return this.failed({ message: "Another release made these sheets.", remedy: "Upgrade vt-publish." });
    }
    if (revision !== this.#revision) {
      this.#loaded = this.#revision = revision;
      this.data = book ?? structuredClone(EMPTY);
      this.#earlier = [];
      for (const edit of this.#unsaved) edit(this.data);
      this.changed();
    }
    return true;
  }

  async #save() {
    while (!this.isSaved && (this.#revision !== null || (await this.#load()))) {
      const count = this.#unsaved.length;
      const { revision, error } = await this.store.save(this.#revision, this.data);
      if (error?.code === "changed") {
        this.#revision = null;
      } else if (error) {
        return this.failed({ ...error, message: `The sheets are not saved: ${error.message}` });
      } else {
        this.#revision = revision;
        this.#unsaved.splice(0, count);
        this.changed();
      }
    }
  }
}
