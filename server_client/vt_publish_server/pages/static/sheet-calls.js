// What the spreadsheet shares with the pages that add to it: calls, and reading parameter forms.

import { asJson, fetchFile } from "./calls.js";
import { make } from "./dom.js";

const HANDED_OVER = "vt-publish spreadsheet arrival";

export async function download(url, body, name) {
  const { blob, error } = await fetchFile(url, asJson(body));
  if (blob) {
    const href = URL.createObjectURL(blob);
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return error;
}

/** A form's parameters, each with its text and whether that is its default. */
export function typedIn(form) {
  return [...form.querySelectorAll("[data-default]:enabled")].map((field) => {
    const text = field.type === "checkbox" ? (field.checked ? "True" : "False") : field.value;
    const usual = field.dataset.default;
    const isDefault = text === (field.type === "color" ? usual.toLowerCase() : usual);
    return { name: field.name.slice(2), text, isDefault };
  });
}

export const changedIn = (form) =>
  Object.fromEntries(typedIn(form).flatMap((item) => (item.isDefault ? [] : [[item.name, item.text]])));

/** It does not travel in the address, so no other site can make a visitor run anything. */
export function handOver(arrival) {
  sessionStorage.setItem(HANDED_OVER, JSON.stringify(arrival));
  location.assign("/spreadsheet");
}

export function takeOver() {
  const arrival = JSON.parse(sessionStorage.getItem(HANDED_OVER));
  sessionStorage.removeItem(HANDED_OVER);
  return arrival;
}
