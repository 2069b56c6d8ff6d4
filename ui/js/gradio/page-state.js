// The browser half of `PageState` (ui/components/page_state.py). The selected tab is stored in the URL fragment, and
// field values and accordions in session storage.

import { sikia } from "./globals.js";
import { setUrlHash, TAB_CHANGE_EVENT } from "../shared/dom.js";
import { tabStore } from "../shared/storage.js";

const FIELDS_KEY = `sikia:fields:${location.pathname}`;

let hasRestoredFields = false;
let selectedTabId = null;
const restored = new Promise((resolve) => {
  sikia.finishRestore = () => resolve(undefined);
});

/** Resolves once the fields and the selected tab have been restored. */
export function waitUntilRestored() {
  return restored;
}
sikia.waitUntilRestored = waitUntilRestored;

/** Reads the first storage format, in which `plan.source` held either "/" and a source, or a pilot study's name. */
function migrateFields({ "plan.source": source, ...fields }) {
  if (!source) return fields;
  if (source.startsWith("/")) return { ...fields, "plan.variance_source": source.slice(1) };
  return { ...fields, "plan.variance_source": "study", "plan.pilot_study": source };
}

sikia.restoreFields = (keys, defaultValues) => {
  const storedFields = migrateFields(tabStore.get(FIELDS_KEY) ?? {});
  hasRestoredFields = true;
  return keys.map((key, index) => (key in storedFields ? storedFields[key] : defaultValues[index]));
};

sikia.saveFields = (keys, values) => {
  if (hasRestoredFields) tabStore.set(FIELDS_KEY, Object.fromEntries(keys.map((key, index) => [key, values[index]])));
};

const getAccordionKey = (name) => `${FIELDS_KEY}:fold-${name}`;

sikia.saveAccordion = (name, isOpen) => {
  tabStore.set(getAccordionKey(name), isOpen);
};

sikia.wasAccordionOpen = (name) => Boolean(tabStore.get(getAccordionKey(name)));

sikia.getInitialTab = (tabIds) => {
  // On a slow device, the user can select a tab before the page has finished loading.
  if (tabIds.indexOf(selectedTabId) > 0) return selectedTabId;
  const fragment = location.hash.slice(1);
  if (tabIds.includes(fragment)) return fragment;
  const hasWordList = new URLSearchParams(location.search).has("words");
  return hasWordList && tabIds.includes("pronounce") ? "pronounce" : tabIds[0];
};

sikia.isTabSelected = (tabId) => tabId === selectedTabId;

sikia.handleTabSelect = (tabId) => {
  selectedTabId = tabId;
  // Gradio selects the first tab while loading. The tab's other listeners await this one, so they get restored inputs.
  if (!hasRestoredFields) return waitUntilRestored();
  setUrlHash(tabId);
  for (const audio of document.querySelectorAll("audio")) audio.pause();
  document.dispatchEvent(new Event(TAB_CHANGE_EVENT));
};
