// Records a page's audio output, for audio_capture.py: the played part of each Web Audio buffer, and each <audio> clip
// that plays to its end.
(() => {
  const { start, stop } = AudioBufferSourceNode.prototype;
  const { connect } = AudioNode.prototype;
  /** The buffer sources that were connected to the destination and started since the last `drain`. */
  let sources = [];

  function encodeBase64(arrayBuffer) {
    return btoa(Array.from(new Uint8Array(arrayBuffer), (byte) => String.fromCharCode(byte)).join(""));
  }

  function getPlayedDurationS(source) {
    return Math.max(0, Math.min(source.endTimeS, source.context.currentTime) - source.startTimeS);
  }

  function getPlayedSamples(source) {
    const sampleCount = Math.round(getPlayedDurationS(source) * source.buffer.sampleRate);
    return source.buffer.getChannelData(0).slice(0, sampleCount);
  }

  const audioCapture = {
    contexts: new Set(),
    /** A promise of the encoded bytes of each clip that has played to its end. */
    completedClips: [],
    getTotalDurationS: () => sources.reduce((sum, source) => sum + getPlayedDurationS(source), 0),
    isSilent: () => sources.every((source) => source.endTimeS <= source.context.currentTime),
    getLastClipBase64: async () => encodeBase64(await audioCapture.completedClips.at(-1)),
    /** Return and forget the float32 samples that have played, without the gaps between buffers. */
    drain() {
      const sampleRate = sources[0]?.buffer.sampleRate;
      const chunks = sources.map((source) => encodeBase64(getPlayedSamples(source).buffer));
      sources = [];
      return { sampleRate, chunks };
    },
  };
  window.audioCapture = audioCapture;

  AudioNode.prototype.connect = function (destination, ...rest) {
    this.isAudible = destination === this.context.destination;
    return connect.call(this, destination, ...rest);
  };
  AudioBufferSourceNode.prototype.start = function (startTimeS = 0, ...rest) {
    this.startTimeS = Math.max(startTimeS, this.context.currentTime);
    this.endTimeS = this.startTimeS + this.buffer.duration;
    if (this.isAudible) sources.push(this);
    audioCapture.contexts.add(this.context);
    return start.call(this, startTimeS, ...rest);
  };
  AudioBufferSourceNode.prototype.stop = function (...rest) {
    this.endTimeS = Math.min(this.endTimeS, this.context.currentTime);
    return stop.call(this, ...rest);
  };

  addEventListener("play", ({ target }) => {
    // The fetch fails if the test has already answered the trial, which revokes the clip's object URL.
    target.encodedBytes = fetch(target.src).then((response) => response.arrayBuffer()).catch(() => null);
  }, true);
  addEventListener("pause", ({ target }) => {
    if (target.ended) audioCapture.completedClips.push(target.encodedBytes);
  }, true);
})();
