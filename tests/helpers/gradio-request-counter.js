// Counts the pending requests of Gradio events, so that a test can wait for a page to finish loading.
(() => {
  const IDLE_AFTER_MS = 300;
  const nativeFetch = globalThis.fetch.bind(globalThis);
  let pendingCount = 0;
  let lastResponseTimeMs = Infinity;

  globalThis.fetch = async (url, options) => {
    if (!String(url).includes("/gradio_api/run/")) return await nativeFetch(url, options);
    pendingCount += 1;
    try {
      return await nativeFetch(url, options);
    } finally {
      pendingCount -= 1;
      lastResponseTimeMs = performance.now();
    }
  };

  const isIdle = () => pendingCount === 0 && performance.now() - lastResponseTimeMs > IDLE_AFTER_MS;
  globalThis.gradioRequests = { isIdle };
})();
