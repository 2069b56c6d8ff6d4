// Translations for the Pronounce tab. The strings are in ui/locales.

import { createElement } from "../shared/dom.js";
import { localStore } from "../shared/storage.js";

const LANGUAGE_STORAGE_KEY = "sikia:pronounce-language";
const DEFAULT_LANGUAGE = "en";

/** @type {Record<string, Record<string, string>>} */
let localeByLanguage = {};

export function setLocales(locales) {
  localeByLanguage = locales;
}

/** Return the learner's saved language, or else the first browser language that has a locale. */
export function getLanguage() {
  const browserLanguages = navigator.languages.map((tag) => tag.split("-")[0]);
  const preferredLanguages = [localStore.get(LANGUAGE_STORAGE_KEY), ...browserLanguages];
  return preferredLanguages.find((language) => language in localeByLanguage) ?? DEFAULT_LANGUAGE;
}

/**
 * Return the string for `key`, with each {name} placeholder replaced from `values`.
 * @param {string} key
 * @param {Record<string, any>} values
 * @param {string} fallback Returned if no locale has `key`. The English locale omits the text that the server supplies:
 *   error messages and list names.
 */
export function translate(key, values = {}, fallback = key) {
  const template = localeByLanguage[getLanguage()][key] ?? localeByLanguage[DEFAULT_LANGUAGE][key];
  return template?.replace(/\{(\w+)\}/g, (_, name) => values[name]) ?? fallback;
}

/** @param {() => void} onLanguageChange */
export function createLanguageSelector(onLanguageChange) {
  const currentLanguage = getLanguage();
  const options = Object.entries(localeByLanguage).map(([language, locale]) => {
    const attributes = { value: language, lang: language, selected: language === currentLanguage };
    return createElement("option", attributes, locale.language_name);
  });
  const onchange = ({ target }) => {
    localStore.set(LANGUAGE_STORAGE_KEY, target.value);
    onLanguageChange();
  };
  const select = createElement("select", { onchange }, options);
  return createElement("label", { class: "form-field" }, translate("language"), select);
}
